import json
import tarfile
from pathlib import Path

import pytest


def only_format(number):
    return pytest.mark.parametrize("shown", [number], indirect=True, ids=[f"format_{number}"])


def open_format(number):
    return tarfile.open(Path(__file__).with_name(f"format_{number}.tar.xz"))


@pytest.fixture(params=[1, 2], ids=lambda number: f"format_{number}")
def shown(request, folder):
    """Fills the working folder as a release left it. Gives its views, flags and settings."""
    with open_format(request.param) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "shown.json").read_text()) | {"format": request.param}
