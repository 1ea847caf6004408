"""Benchmarks and other question sets on the Hugging Face Hub."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from ppcv.core.datasets.hub_files import choose_files
from ppcv.core.datasets.limits import check_size
from ppcv.core.model.errors import InputError, PpcvError

_SOURCE = re.compile(r"hf:([\w.-]+/[\w.-]+)(?::([^:@]*)(?::([^:@]+))?)?(?:@(.+))?")
_CARD = "README.md"


@dataclass(frozen=True)
class HubSource:
    """A set on the Hub. Several splits are joined with +."""

    repository: str
    config: str | None = None
    split: str | None = None
    revision: str | None = None


BENCHMARKS = {
    "gsm8k": HubSource("openai/gsm8k", "main", "test"),
    "gsm-hard": HubSource("reasoning-machines/gsm-hard"),
    "svamp": HubSource("ChilleD/SVAMP", split="train+test"),
    "math500": HubSource("HuggingFaceH4/MATH-500", split="test"),
    "arc-challenge": HubSource("allenai/ai2_arc", "ARC-Challenge", "test"),
    "aime24": HubSource("HuggingFaceH4/aime_2024", split="train"),
    "aime25": HubSource("math-ai/aime25", split="test"),
}


def parse_source(source: str) -> HubSource | None:
    """The Hub set that `source` names, or None if it names none."""
    name, _, revision = source.partition("@")
    if name in BENCHMARKS:
        return replace(BENCHMARKS[name], revision=revision or None)
    if not source.startswith("hf:"):
        return None
    if not (match := _SOURCE.fullmatch(source)):
        raise InputError(
            f"{source!r} is not a Hub set. Write hf:OWNER/NAME[:CONFIG[:SPLIT]][@REVISION]."
        )
    return HubSource(match[1], match[2] or None, match[3], match[4])


def download(source: HubSource) -> tuple[str, dict[str, Path]]:
    """Fetch a set, or find it in the cache. Returns its commit and each data file's local path."""
    # Imported here, since reading a local file should not wait for them.
    import httpx2
    from huggingface_hub import errors

    name = source.repository
    try:
        return _download(source)
    except errors.GatedRepoError as error:
        raise InputError(
            f"hf:{name} is gated. Accept its terms on the Hub, then set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"The Hub has no data set {name}. Check the name; for a private set, set HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise InputError(
            f"hf:{name} has no revision {source.revision!r}. Give a commit, a tag or a branch."
        ) from error
    except (
        OSError,
        httpx2.HTTPError,
        errors.CachedRepoTreeNotFoundError,
        errors.RevisionResolutionError,
        errors.XetDownloadError,
    ) as error:
        raise PpcvError(
            f"Cannot fetch {name} from the Hugging Face Hub ({_short_cause(error)}). Check the "
            "network and HF_HUB_OFFLINE, or download the data file elsewhere and give its path."
        ) from error


def _download(source: HubSource) -> tuple[str, dict[str, Path]]:
    import huggingface_hub as hub

    name = source.repository
    api = hub.HfApi()
    commit = api.resolve_revision(name, repo_type="dataset", revision=source.revision).resolved

    def fetch(file: str) -> Path:
        return Path(api.hf_hub_download(name, file, repo_type="dataset", revision=commit))

    try:
        tree = hub.get_cached_repo_tree(name, repo_type="dataset", revision=commit)
    except hub.errors.CachedRepoTreeNotFoundError:
        # A snapshot, even of the card alone, stores the commit's list of files.
        api.snapshot_download(name, repo_type="dataset", revision=commit, allow_patterns=_CARD)
        tree = hub.get_cached_repo_tree(name, repo_type="dataset", revision=commit)
    sizes = {file.path: file.size for file in tree}
    card = hub.metadata_load(fetch(_CARD)) if _CARD in sizes else None
    configs = (card or {}).get("configs") or []
    files = choose_files(name, sorted(sizes), configs, source.config, source.split)
    check_size(sum(sizes[file] for file in files), f"The chosen split of hf:{name}")
    return commit, {file: fetch(file) for file in files}


def _short_cause(error: BaseException) -> str:
    """An error's cause in a word or two, since its own text can hold a signed URL."""
    cause = error.__cause__ or error
    response = getattr(cause, "response", None)
    if response is not None:
        return f"HTTP {response.status_code}"
    return getattr(cause, "strerror", None) or type(cause).__name__
