"""Loading a model, and choosing the fastest way of running it that gives its own results."""

from pathlib import Path
from typing import Any

import psutil
import torch
from safetensors import safe_open

from ppcv.core.engines.embedded.attention import UnsupportedAttentionError, attend
from ppcv.core.engines.embedded.batches import Batch, PackedBatch, SingleBatch
from ppcv.core.engines.embedded.linear import compute_in_float32, lay_out_weights
from ppcv.core.engines.embedded.rows import ScoreRow
from ppcv.core.engines.hub import explain_hub_errors, import_transformers
from ppcv.core.model.errors import InputError

_PACKED = "ppcv_packed"
_HALF_NAMES = {torch.bfloat16: "BF16", torch.float16: "F16"}
_TRIALS = (((11, 52, 23), (34, 45, 16, 27)), ((61, 12), (73, 14, 35)))


def load_model(name: str, device_name: str | None) -> Any:
    """Load it to compute in float32 on a CPU, and in its own precision elsewhere."""
    device = _choose_device(device_name)
    model = _from_pretrained(name, "auto")
    if device.type == "cpu" and _is_stored_in_half_precision(name, model):
        compute_in_float32(model)
    elif device.type == "cpu" and model.dtype != torch.float32:
        del model
        model = _from_pretrained(name, torch.float32)
    try:
        return model.to(device).eval()
    except (AssertionError, RuntimeError) as error:
        raise InputError(
            f"Cannot put '{name}' on {device}: {str(error).splitlines()[0]}. "
            "Set PPCV_DEVICE=cpu, or choose a smaller model."
        ) from error


def find_revision(name: str) -> str | None:
    """The Hub commit that was loaded. A folder has none."""
    return None if Path(name).is_dir() else _folder_of(name).name


def choose_batch(model: Any, *, max_rows: int | None) -> Batch:
    """Pack rows if a trial shows that this model then gives its usual probabilities."""
    expected = _run_trials(SingleBatch(model))
    tolerance = 1e-3 if model.dtype == torch.float32 else 0.25

    def agrees(batch: Batch) -> bool:
        return torch.allclose(_run_trials(batch), expected, rtol=0, atol=tolerance)

    if model.device.type == "cpu":
        lay_out_weights(model, lambda: agrees(SingleBatch(model)))
    usual_attention = model.config._attn_implementation
    import_transformers().AttentionInterface.register(_PACKED, attend)
    packed = PackedBatch(model, max_rows=max_rows, memory_bytes=_cache_budget(model.device))
    try:
        model.set_attn_implementation(_PACKED)
        can_pack = agrees(packed)
    except (UnsupportedAttentionError, TypeError, ValueError, RuntimeError):
        can_pack = False
    # A trial is too short to show these, and some models apply them only through their mask.
    config = model.config.get_text_config()
    layer_types = getattr(config, "layer_types", None) or ["sliding_attention"]
    needs_window = getattr(config, "sliding_window", None) and "sliding_attention" in layer_types
    needs_chunks = getattr(config, "attention_chunk_size", None)
    if can_pack and not needs_chunks and (packed.has_window or not needs_window):
        return packed
    model.set_attn_implementation(usual_attention)
    return SingleBatch(model)


def _from_pretrained(name: str, dtype: torch.dtype | str) -> Any:
    with explain_hub_errors(name, what="model"):
        model, report = import_transformers().AutoModelForCausalLM.from_pretrained(
            name,
            dtype=dtype,
            output_loading_info=True,
            # By default it fetches kernels from the Hub, which could change between two nights.
            use_kernels=False,
        )
    if report["missing_keys"]:
        raise InputError(
            f"'{name}' lacks weights that a causal language model needs, such as "
            f"{min(report['missing_keys'])}. Give --model a text-generation model."
        )
    return model


def _is_stored_in_half_precision(name: str, model: Any) -> bool:
    """Whether it was loaded in half precision without rounding anything."""
    stored = set()
    for path in _folder_of(name).glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            stored |= {file.get_slice(key).get_dtype() for key in file.offset_keys()}
    # Buffers are computed, not loaded, and would be more exact in float32.
    has_half_buffers = any(buffer.dtype in _HALF_NAMES for buffer in model.buffers())
    return stored == {_HALF_NAMES.get(model.dtype)} and not has_half_buffers


def _folder_of(name: str) -> Path:
    """Where the files of a model that has been loaded are."""
    config = import_transformers().utils.cached_file(name, "config.json", local_files_only=True)
    return Path(config).parent


@torch.inference_mode()
def _run_trials(batch: Batch) -> torch.Tensor:
    """The logprobs that this batch gives two short, fixed sequences."""
    rows = [ScoreRow(prompt, continuation) for prompt, continuation in _TRIALS]
    waiting = list(rows)
    while waiting or batch.rows:
        waiting = [row for row in waiting if not (batch.has_room(row) and batch.admit(row))]
        batch.step()
        for row in [row for row in batch.rows if row.reply]:
            batch.remove(row)
    return torch.tensor([p for row in rows if row.reply for p in row.reply.probabilities]).log()


def _choose_device(name: str | None) -> torch.device:
    if name is None:
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        return accelerator or torch.device("cpu")
    try:
        return torch.device(name)
    except RuntimeError as error:
        raise InputError(f"Bad setting 'device': '{name}'. Use cpu, cuda or mps.") from error


def _cache_budget(device: torch.device) -> int:
    """Bytes for keys and values. Main memory is shared with programs that may start later."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] // 2
    return psutil.virtual_memory().available // 3
