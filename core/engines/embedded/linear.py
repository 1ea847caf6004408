"""Faster and smaller linear layers for a CPU. All of them compute in float32.

torch's own product lays the weights out again in every call, which is most of a decoding step.
"""

from collections.abc import Callable
from contextlib import suppress

import torch

# oneDNN picks a layout for a number of rows. This one serves small and large batches alike.
_TYPICAL_ROWS = 16
# float16 holds every bfloat16 weight exactly, except the tiniest. This is a share of the largest.
_ROUNDING_ALLOWED = 1e-6


class WideningLinear(torch.nn.Module):
    """Keeps half-precision weights as they were loaded, and converts them in each call."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._half = linear.weight.data
        self.bias = linear.bias

    @property
    def weight(self) -> torch.Tensor:
        return self._half.float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(inputs, self.weight, self.bias)


class HalfLinear(torch.nn.Module):
    """Float16 weights, laid out once for FBGEMM, which widens them as it multiplies."""

    def __init__(self, weight: torch.Tensor, bias: torch.nn.Parameter | None) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight, None)
        self.bias = bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs if self.bias is None else outputs + self.bias

    def dense_weight(self) -> torch.Tensor:
        weight: torch.Tensor = torch.ops.quantized.linear_unpack_fp16(self._packed)[0]
        return weight.float()


class LaidOutLinear(torch.nn.Module):
    """Float32 weights, laid out once for oneDNN."""

    def __init__(self, linear: torch.nn.Linear | WideningLinear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.data, _TYPICAL_ROWS)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self._weight, self.bias, "none", [], ""
        )
        return outputs

    def dense_weight(self) -> torch.Tensor:
        weight: torch.Tensor = self._weight.to_dense()
        return weight


def compute_in_float32(model: torch.nn.Module) -> None:
    """Convert a half-precision model to float32, without copying its linear layers' weights."""
    _replace_layers(model, (torch.nn.Linear,), WideningLinear)
    model.float()


def lay_out_weights(model: torch.nn.Module, still_agrees: Callable[[], bool]) -> None:
    """Replace the model's linear layers with faster ones, or torch's own unless `still_agrees`."""
    # These come from a model that reads a layer's weight itself, or a torch without the operators.
    with suppress(AttributeError, RuntimeError):
        _replace_layers(model, (torch.nn.Linear, WideningLinear), _fastest)
        if still_agrees():
            return
    _replace_layers(model, (WideningLinear, HalfLinear, LaidOutLinear), _plain)


def _replace_layers(
    model: torch.nn.Module, kinds: tuple[type, ...], convert: Callable[..., torch.nn.Module]
) -> None:
    """Put `convert(layer)` in the place of each layer of these exact types."""
    # By name, so that each old layer is freed as the next is copied. The large last one goes first.
    for name in reversed([name for name, layer in model.named_modules() if type(layer) in kinds]):
        model.set_submodule(name, convert(model.get_submodule(name)))


def _fastest(linear: torch.nn.Linear | WideningLinear) -> HalfLinear | LaidOutLinear:
    """The layer in float16 if that holds its weights, and else laid out for oneDNN."""
    if (
        isinstance(linear, WideningLinear)
        and "fbgemm" in torch.backends.quantized.supported_engines
    ):
        weight = linear.weight
        # In parts, since the output layer is the largest tensor of a small model.
        error = max((part.half() - part).abs().max() for part in torch.split(weight, 1024))
        if error <= _ROUNDING_ALLOWED * max(weight.max(), -weight.min()):
            return HalfLinear(weight, linear.bias)
    return LaidOutLinear(linear)


def _plain(layer: WideningLinear | HalfLinear | LaidOutLinear) -> torch.nn.Linear:
    """The layer as a torch.nn.Linear in float32."""
    weight = layer.weight if isinstance(layer, WideningLinear) else layer.dense_weight()
    linear = torch.nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    linear.weight = torch.nn.Parameter(weight)
    linear.register_parameter("bias", layer.bias)
    return linear
