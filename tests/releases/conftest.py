import json
import tarfile
from pathlib import Path

import pytest

FORMATS = sorted(Path(__file__).parent.glob("format_*.tar.xz"))


@pytest.fixture(params=FORMATS, ids=lambda path: path.name.partition(".")[0])
def shown(request, folder):
    """Fills the working folder as a release left it. Gives its views, flags and settings."""
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "shown.json").read_text())
