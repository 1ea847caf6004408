"""Benchmarks and other question sets on the Hugging Face Hub."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from ppcv.core.datasets.hub_files import choose_files
from ppcv.core.datasets.limits import check_size
from ppcv.core.errors import InputError, PpcvError

_SOURCE = re.compile(r"hf:([\w.-]+/[\w.-]+)(?::([^:@]*)(?::([^:@]+))?)?(?:@(.+))?")
_TIMEOUT_SECONDS = 30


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
    """The commit, and the local copy of each data file at that commit."""
    # Imported here, since reading a local file should not wait for them.
    import httpx2
    from huggingface_hub import HfApi, errors

    name = source.repository
    api = HfApi()
    try:
        info = api.dataset_info(
            name, revision=source.revision, files_metadata=True, timeout=_TIMEOUT_SECONDS
        )
        sizes = {file.rfilename: file.size or 0 for file in info.siblings or ()}
        configs = info.card_data.get("configs") if info.card_data else None
        files = choose_files(name, sorted(sizes), configs or [], source.config, source.split)
        check_size(sum(sizes[file] for file in files), f"The chosen split of hf:{name}")
        return str(info.sha), {
            file: Path(api.hf_hub_download(name, file, repo_type="dataset", revision=info.sha))
            for file in files
        }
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
    except (OSError, httpx2.HTTPError, errors.XetDownloadError) as error:
        # The error's own text can hold a signed address.
        is_http = isinstance(error, errors.HfHubHTTPError)
        cause = f"HTTP {error.response.status_code}" if is_http else type(error).__name__
        raise PpcvError(
            f"Cannot fetch {name} from the Hugging Face Hub ({cause}). Check the network and "
            "HF_HUB_OFFLINE, or download the set's data file elsewhere and give its path."
        ) from error
