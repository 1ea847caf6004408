"""Vega-Lite charts, drawn here as SVG so that the page needs no charting script.

Only numbers, dates and the names of methods reach a chart. Colours are the page's CSS variables.
"""

from itertools import cycle
from typing import Any

from markupsafe import Markup

from ppcv.core.report.figures import Figures
from ppcv.core.report.words import METHODS, method_name
from ppcv.core.store.tables import Row

Spec = dict[str, Any]

_WIDTH, _HEIGHT, _BAR_STEP = 420, 230, 34
_MAIN, _PLAIN = "var(--accent)", "var(--plain)"
_INK, _MUTED, _LINE = "var(--ink)", "var(--muted)", "var(--line)"
_COLOUR = {"field": "colour", "type": "nominal", "scale": None}
_SHAPES = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down")
_SHORT_NUMBER = "format(datum.value, '~s')"
_WHOLE_NUMBER = "datum.value % 1 ? '' : format(abs(datum.value), ',')"
_LABELS = {"labelColor": _MUTED, "labelFontSize": 13}
_CONFIG = {
    "font": "sans-serif",
    "view": {"stroke": None},
    "axis": _LABELS
    | {"titleColor": _MUTED, "titleFontSize": 13, "titleFontWeight": "normal", "titlePadding": 8}
    | {"gridColor": _LINE, "domain": False, "ticks": False, "labelPadding": 8},
    "legend": _LABELS | {"orient": "top", "title": None, "columns": 2, "columnPadding": 16},
    "text": {"color": _INK, "fontSize": 13},
    "point": {"filled": True, "size": 110, "opacity": 1},
    "rule": {"strokeWidth": 2},
}


def draw_charts(figures: Figures) -> dict[str, Markup]:
    """The charts for which this run has figures."""
    # Imported late: it loads a JavaScript engine, which no other command needs.
    import vl_convert

    specs = {}
    methods = [row | _style(row["method"]) for row in figures.methods]
    if figures.has_golds:
        specs["accuracy"] = _accuracy(methods)
        if methods[1:]:
            specs["changes"] = _changes(methods[1:])
            specs["tokens"] = _frontier([row | _style(row["method"]) for row in figures.frontier])
    if figures.is_ppcv and figures.consistency:
        specs["consistency"] = _consistency(figures.consistency, figures.has_golds)
    if figures.stages:
        specs["stages"] = _stages(figures.stages)
    if trend := _trend(figures):
        specs["trend"] = trend
    if len(checks := [row for row in figures.drift if row["divergence"] is not None]) > 1:
        specs["drift"] = _drift(checks)
    frame = {"width": _WIDTH, "background": None, "config": _CONFIG, "autosize": "fit-x"}
    return {
        name: Markup(vl_convert.vegalite_to_svg(frame | spec, allowed_base_urls=[]))
        for name, spec in specs.items()
    }


def _style(method: str) -> Row:
    colour = f"var(--{method if method in METHODS else 'other'})"
    return {"name": method_name(method), "colour": colour}


def _share(field: str, title: str | None, *, from_zero: bool = True) -> Spec:
    scale = {"domain": [0, 1]} if from_zero else {"zero": False}
    axis = {"format": ".0%" if from_zero else ".1~%", "tickCount": 5}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def _amount(field: str, title: str, **axis: Any) -> Spec:
    scaled = {"scale": {"zero": True}, "axis": {"tickCount": 4} | axis}
    return {"field": field, "type": "quantitative", "title": title} | scaled


def _by_name(rows: list[Row], *layers: Spec, field: str = "name") -> Spec:
    names = {"field": field, "type": "nominal", "sort": None, "title": None}
    return {
        "data": {"values": rows},
        "height": {"step": _BAR_STEP},
        "encoding": {"y": names | {"axis": {"labelColor": _INK}}},
        "layer": layers,
    }


def _layer(mark: str | Spec, rows: list[Row] | None = None, **encoding: Any) -> Spec:
    return {"mark": mark, "encoding": encoding} | ({"data": {"values": rows}} if rows else {})


def _key(field: str, colours: dict[str, str]) -> Spec:
    scale = {"domain": list(colours), "range": list(colours.values())}
    return {"field": field, "type": "nominal", "scale": scale}


def _accuracy(methods: list[Row]) -> Spec:
    title = "Accuracy, with its 95% interval"
    return _by_name(
        methods,
        _layer("rule", x=_share("ci_low", title), x2={"field": "ci_high"}, color=_COLOUR),
        _layer("point", x=_share("accuracy", title), color=_COLOUR),
    )


def _changes(methods: list[Row]) -> Spec:
    rows = [
        {"name": row["name"], "change": change, "count": sign * row[change]}
        for row in methods
        for change, sign in (("broken", -1), ("fixed", 1))
    ]
    reach = max(2, *(abs(row["count"]) for row in rows))
    counts = _amount("count", "Questions", labelExpr=_WHOLE_NUMBER)
    return _by_name(
        rows,
        _layer(
            {"type": "bar", "height": 20},
            x=counts | {"scale": {"domain": [-reach, reach]}},
            color=_key("change", {"broken": "var(--bad)", "fixed": "var(--good)"}),
        ),
    )


def _frontier(points: list[Row]) -> Spec:
    """A line for each method through its budgets, with the interval of its last."""
    title = "Tokens a question, sent and generated"
    x = _amount("tokens_per_question", title, labelExpr=_SHORT_NUMBER)
    y = _share("accuracy", "Accuracy", from_zero=False)
    colours = _key("name", {row["name"]: row["colour"] for row in points})
    shapes = _key("name", dict(zip(colours["scale"]["domain"], cycle(_SHAPES), strict=False)))
    dearest = list({row["method"]: row for row in points}.values())
    interval = {"type": "rule", "strokeWidth": 1, "opacity": 0.6}
    ends: Spec = {"y": y | {"field": "ci_low"}, "y2": {"field": "ci_high"}}
    layers = [
        _layer(interval, dearest, x=x, stroke=_COLOUR, **ends),
        _layer({"type": "line", "strokeWidth": 1.5}, x=x, y=y, stroke=_COLOUR),
        _layer({"type": "point", "size": 55}, x=x, y=y, color=colours, shape=shapes),
    ]
    return {"data": {"values": points}, "height": _HEIGHT + 70, "layer": layers}


def _consistency(levels: list[Row], has_golds: bool) -> Spec:
    x = {
        "field": "confidence",
        "type": "ordinal",
        "title": "Share of paraphrases that agree",
        "axis": {"format": ".0%", "labelAngle": 0, "labelOverlap": True},
        "scale": {"paddingInner": 0.4, "paddingOuter": 0.2},
    }
    bar = {"type": "bar", "color": _MAIN, "opacity": 0.75}
    if has_golds:
        y = _share("accuracy", "Accuracy")
        interval = {"type": "rule", "color": _INK, "strokeWidth": 1.5}
        layers = [
            _layer(bar, x=x, y=y),
            _layer(interval, x=x, y=y | {"field": "ci_low"}, y2={"field": "ci_high"}),
        ]
    else:
        layers = [_layer(bar, x=x, y=_amount("questions", "Questions", labelExpr=_WHOLE_NUMBER))]
    return {"data": {"values": levels}, "height": _HEIGHT, "layer": layers}


def _stages(stages: list[Row]) -> Spec:
    rows = [
        {"stage": row["stage"], "source": source, "tokens": row[column]}
        for row in stages
        for source, column in (("generated", "generated_tokens"), ("reused", "cached_tokens"))
    ]
    bars = _layer(
        {"type": "bar", "height": 20},
        x=_amount("tokens", "Tokens", labelExpr=_SHORT_NUMBER),
        color=_key("source", {"generated": _MAIN, "reused": _PLAIN}),
    )
    return _by_name(rows, bars, field="stage")


def _trend(figures: Figures) -> Spec | None:
    """Only complete nights are drawn: the others were measured on fewer questions."""
    field = "accuracy" if figures.has_golds else "mean_confidence"
    rows = [
        row | _style(row["method"])
        for row in figures.nights
        if row["status"] == "complete"
        and row[field] is not None
        and (figures.has_golds or row["method"] == "ppcv")
    ]
    if len({row["night"] for row in rows}) < 2:
        return None
    x = _nights(rows)
    y = _share(field, "Accuracy" if figures.has_golds else "Mean consistency", from_zero=False)
    colour = _key("name", {row["name"]: row["colour"] for row in rows})
    size = {"condition": {"test": "datum.is_this_run", "value": 150}, "value": 25}
    layers = [
        _layer("line", x=x, y=y, color=colour),
        _layer("point", x=x, y=y, color=colour, size=size),
    ]
    if figures.has_golds:
        band = {"type": "area", "opacity": 0.14}
        ends: dict[str, Any] = {"y": y | {"field": "ci_low"}, "y2": {"field": "ci_high"}}
        layers.insert(0, _layer(band, x=x, fill=_COLOUR, **ends))
    return {"data": {"values": rows}, "height": _HEIGHT, "layer": layers}


def _nights(rows: list[Row]) -> Spec:
    """Nights are numbered, since two may share a date."""
    days = {row["night"]: row["day"][5:] for row in rows}
    label = f"{list(days.values())}[indexof({list(days)}, datum.value)]"
    axis = {"labelExpr": label, "labelAngle": 0, "labelOverlap": True, "labelSeparation": 10}
    return {"field": "night", "type": "ordinal", "title": "Night", "axis": axis}


def _drift(checks: list[Row]) -> Spec:
    rows = [row | {"verdict": "changed" if row["is_changed"] else "no change"} for row in checks]
    # Noise and a change lie orders of magnitude apart, and an exact engine's noise is 0.
    y = _amount(
        "divergence", "Nats a token", values=[0, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1], format="~g"
    )
    y["scale"] = {"type": "symlog", "constant": 1e-6, "zero": True}
    shared: Spec = {
        "x": _nights(rows),
        "color": _key("verdict", {"no change": _PLAIN, "changed": _MAIN}),
    }
    layers = [
        _layer(
            "rule", y=y | {"field": "divergence_low"}, y2={"field": "divergence_high"}, **shared
        ),
        _layer("point", y=y, **shared),
    ]
    return {"data": {"values": rows}, "height": _HEIGHT, "layer": layers}
