import pytest

torch = pytest.importorskip("torch", reason="needs the extra `local`")

from ppcv.core.engines.embedded.linear import LaidOutLinear, compute_in_float32, lay_out_weights

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


class ReadsAWeight(torch.nn.Sequential):
    """As Mamba's layers do."""

    def forward(self, inputs):
        return self[1](inputs @ self[0].weight.T)


@pytest.mark.parametrize(
    ("kind", "is_trusted", "layer_type"),
    [
        (torch.nn.Sequential, True, LaidOutLinear),
        (torch.nn.Sequential, False, torch.nn.Linear),
        (ReadsAWeight, True, torch.nn.Linear),
    ],
)
@torch.no_grad()
def test_weights_stay_laid_out_only_if_the_model_still_works(kind, is_trusted, layer_type):
    torch.manual_seed(0)
    model = kind(torch.nn.Linear(70, 33, bias=False), torch.nn.Linear(33, 5))
    batches = [torch.randn(1, rows, 70) for rows in (0, 1, 7, 300)]
    expected = list(map(model, batches))
    lay_out_weights(model, lambda: model(batches[1]).numel() > 0 and is_trusted)
    assert [type(layer) for layer in model] == [layer_type] * 2
    torch.testing.assert_close(list(map(model, batches)), expected)


@pytest.mark.parametrize("is_trusted", [True, False])
@pytest.mark.parametrize("scale", [1e-7, 1, 1e7])
@torch.no_grad()
def test_weights_that_float16_cannot_hold_are_not_rounded(scale, is_trusted):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(70, 33, dtype=torch.bfloat16))
    for parameter in model.parameters():
        parameter *= scale
    compute_in_float32(model)
    batches = [torch.randn(1, rows, 70) for rows in (0, 1, 300)]
    expected = [model(batch) / scale for batch in batches]
    lay_out_weights(model, lambda: is_trusted)
    torch.testing.assert_close([model(batch) / scale for batch in batches], expected)
