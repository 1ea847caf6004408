"""What Prefect stores of a flow's parameters."""

from typing import Any, TypeVar

from prefect import Flow

from ppcv.core.model.settings.hidden import hide_extra_bodies

AnyFlow = TypeVar("AnyFlow", bound=Flow[..., Any])


def hiding_secrets(flow: AnyFlow) -> AnyFlow:
    """Decorate a flow that takes settings, so that Prefect stores no value of `extra_body`."""
    serialize = flow.serialize_parameters

    def serialize_hidden(parameters: dict[str, Any]) -> dict[str, Any]:
        return serialize(hide_extra_bodies(parameters))

    flow.serialize_parameters = serialize_hidden  # type: ignore[method-assign]
    return flow
