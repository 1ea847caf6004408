import pytest

from ppcv.core.datasets import load_dataset
from ppcv.core.model.errors import InputError
from tests.core.datasets.writers import save

PARTS = ("question_id", "question", "gold", "choices", "labels", "paraphrases", "extra")


@pytest.fixture
def write(tmp_path):
    return lambda name, content: save(tmp_path / name, content)


@pytest.fixture
def load(write):
    return lambda name, content, **options: load_dataset(write(name, content), **options)


@pytest.fixture
def refusal(load):
    """The message with which a file is refused."""

    def message(name, content, **options):
        with pytest.raises(InputError) as caught:
            load(name, content, **options)
        return str(caught.value)

    return message
