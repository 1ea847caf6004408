import pytest

from ppcv.core.model.settings import Settings
from ppcv.core.paraphrases.similarity import load_embedder

QUESTION = "Ann has 3 pens and buys 4 more. How many pens has she now?"
TEXTS = [
    QUESTION,
    "After buying 4 pens on top of her 3, how many does Ann own?",
    "It rains.",
    "",
    *(f"{QUESTION} {'And then some. ' * count}" for count in (1, 2, 3, 5, 8, 13, 200)),
]


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(Settings().embedding_model)


def test_a_paraphrase_lies_between_a_copy_and_another_subject(embedder):
    copy, paraphrase, other = embedder.similarities(QUESTION, TEXTS[:3])
    assert copy == 1
    assert other < 0.3 < 0.8 < paraphrase < 1


def test_padding_in_a_batch_changes_no_similarity(embedder, monkeypatch):
    together = embedder.similarities(QUESTION, TEXTS)
    monkeypatch.setattr(embedder, "_batch", 1)
    assert together == pytest.approx(embedder.similarities(QUESTION, TEXTS), abs=1.1e-5)
