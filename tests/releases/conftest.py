import json
import tarfile
from pathlib import Path

import pytest


def only_format(*numbers):
    return pytest.mark.parametrize("shown", numbers, indirect=True, ids=lambda n: f"format_{n}")


def open_format(number):
    return tarfile.open(Path(__file__).with_name(f"format_{number}.tar.xz"))


@pytest.fixture(params=[1, 2, 3], ids=lambda number: f"format_{number}")
def shown(request, folder):
    """Fills the working folder as a release left it. Gives its views, flags and settings."""
    with open_format(request.param) as archive:
        archive.extractall(folder, filter="data")
    return json.loads((folder / "shown.json").read_text()) | {"format": request.param}
