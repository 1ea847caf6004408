"""The model that is served now, set against the one that a stored run met."""

from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from ppcv.core.engines.identity import Identity
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import ModelSettings, Settings, given_values, validate

# Activations are rounded too, and any other batch size sets that rounding off anew.
_QUANTISED_NOISE = 0.1
_NOISES_ALLOWED = 4
_TODAYS_SETTINGS = (
    *ModelSettings.model_fields,
    *("concurrency", "device", "request_timeout", "outage_timeout"),
)


def settings_today(
    run: RunInfo, config: str | Path | None, flags: dict[str, Any], *more: str
) -> Settings:
    """The run's own settings, with the model's and those named in `more` as they are now."""
    given, values = given_values(config, **flags), dict(run.settings)
    # A server may now give its model another name. A chat endpoint is asked for one by name.
    if (given.get("server") or values["server"]) and run.engine != "chat":
        values["model"] = None
    today = {name: given[name] for name in (*_TODAYS_SETTINGS, *more) if name in given}
    return validate(Settings, values | today)


def least_noise(then: Identity) -> float:
    """The least noise to assume of the base run's server, in log-odds.

    An idle server may repeat itself exactly. Only the base's noise counts: a changed model could
    inflate today's.
    """
    return max(then.noise_floor, _QUANTISED_NOISE if then.info.served.is_quantised else 0)


def other_model(run: RunInfo, then: Identity, today: Identity) -> str | None:
    """A sentence on how today's model differs from the run's, or None if it does not.

    The cache is stricter: there, other batch sizes may be enough to make it another model.
    """
    was, now = then.info.served, today.info.served
    is_same_engine = run.engine == today.info.engine
    for name, old, new in (
        ("number format", was.dtype, now.dtype),
        ("quantisation", was.quantization, now.quantization),
        ("revision", run.model_revision, today.info.revision),
    ):
        if is_same_engine and old and new and old != new:
            if run.model == today.info.name:
                return f"Its {name} was {old} and is now {new}."
            return f"It was {run.model} and is now {today.info.name}."
    if not is_same_engine and "chat" in (run.engine, today.info.engine):
        return None
    # The median, since rare large noise may fall on any one canary.
    pairs = zip(today.canaries, then.canaries, strict=True)
    distance = median(replace(today, canaries=[new]).distance_to([old]) for new, old in pairs)
    allowed = max(today.tolerance_for(then), _NOISES_ALLOWED * least_noise(then))
    if distance > allowed:
        return (
            f"Its logprobs on fixed test prompts moved by {distance:.2g}, and noise explains at "
            f"most {allowed:.2g}."
        )
    return None
