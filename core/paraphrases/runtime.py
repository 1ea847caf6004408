"""Small models' files and ONNX Runtime sessions."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppcv.core.engines.hub import explain_hub_errors
from ppcv.core.model.environment import environment

if TYPE_CHECKING:
    from tokenizers import Tokenizer


def open_session(model: str | bytes) -> Any:
    """Open an ONNX model on one thread. Callers spread texts over threads of their own."""
    # It starts reporting to its maker as it is imported.
    with environment({"ORT_DISABLE_TELEMETRY": "1"}):
        import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def load_tokenizer(name: str, *, what: str) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(fetch_file(name, "tokenizer.json", what=what))
    tokenizer.no_padding()
    return tokenizer


def fetch_file(name: str, file: str, *, what: str) -> str:
    """The path of a file of the model with this Hub name, or in this folder."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with explain_hub_errors(name, what=what):
        if Path(name).is_dir():
            if not (Path(name) / file).is_file():
                raise FileNotFoundError(f"its folder lacks {file}")
            return str(Path(name) / file)
        # The copy at hand comes first, so that weights do not change under a series of nights.
        cached = try_to_load_from_cache(name, file)
        return cached if isinstance(cached, str) else hf_hub_download(name, file)
