"""The Vega-Lite charts in assets/charts, drawn here as SVG so that the page needs no such script.

Only numbers, dates and the names of methods reach a chart.
"""

import tomllib

from markupsafe import Markup

from ppcv.core.report.figures import Figures
from ppcv.core.report.templates import read_asset
from ppcv.core.store.tables import Row

_OF_DRIFT = ("night", "place", "drift", "divergence", "divergence_low", "divergence_high")


def draw_charts(figures: Figures, nights: list[Row]) -> dict[str, Markup]:
    """The charts for which this run has more than one figure."""
    rows = {"stages": [row for row in figures.stages if row["generated_tokens"] is not None]}
    measured = (row for row in nights if row["divergence"] is not None)
    rows["drift"] = [{name: row[name] for name in _OF_DRIFT} for row in measured]
    if figures.has_golds:
        rows |= {"accuracy": figures.methods, "confidence": figures.confidence}
        has_effects = any(row["fixed"] or row["broken"] for row in figures.against_plain)
        rows["effects"] = figures.methods if has_effects else []
        rows["tokens"] = [row for row in figures.frontier if row["tokens_per_question"]]
    titles = [row["title"] for row in figures.methods]
    return {name: _draw(name, values, titles) for name, values in rows.items() if values[1:]}


def _draw(name: str, rows: list[Row], titles: list[str]) -> Markup:
    """The chart `name` of these rows, as SVG. `titles` sets the order of the methods' colours."""
    # Imported late: it loads a JavaScript engine, which many a report does not need.
    import vl_convert

    frame, chart = (tomllib.loads(read_asset(f"charts/{each}.toml")) for each in ("frame", name))
    spec = (
        frame | chart | {"data": {"values": rows}, "params": [{"name": "methods", "value": titles}]}
    )
    return Markup(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
