"""Linear layers on a CPU through oneDNN, with the weights laid out for it once.

torch's default product lays them out again in every call, which is most of a decoding step.
"""

from collections.abc import Callable

import torch

# oneDNN picks a layout for a number of rows. This one serves small and large batches alike.
_TYPICAL_ROWS = 16


class LaidOutLinear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.data, _TYPICAL_ROWS)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self._weight, self.bias, "none", [], ""
        )
        return outputs

    def as_usual(self) -> torch.nn.Linear:
        """Convert back to a torch.nn.Linear."""
        outputs, inputs = self._weight.shape
        linear = torch.nn.Linear(inputs, outputs, device="meta")
        linear.weight, linear.bias = torch.nn.Parameter(self._weight.to_dense()), self.bias
        return linear


def lay_out_weights(model: torch.nn.Module, still_agrees: Callable[[], bool]) -> None:
    """Replace the model's linear layers with oneDNN's, and undo that unless `still_agrees`."""
    if not torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        return
    # By name, so that each old layer is freed as the next is copied.
    names = [name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear]
    try:
        for name in names:
            if isinstance(layer := model.get_submodule(name), torch.nn.Linear):
                model.set_submodule(name, LaidOutLinear(layer))
        if still_agrees():
            return
    except (AttributeError, RuntimeError):
        pass  # The model reads a layer's weight itself, or this torch lacks the operators.
    for name in names:
        if isinstance(layer := model.get_submodule(name), LaidOutLinear):
            model.set_submodule(name, layer.as_usual())
