import pytest

from ppcv.core.model.settings import Settings
from ppcv.core.paraphrases.similarity import load_embedder

QUESTION = "Ann has 3 pens and buys 4 more. How many pens has she now?"
TEXTS = [
    QUESTION,
    "After buying 4 pens on top of her 3, how many does Ann own?",
    "It rains.",
]


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(Settings().embedding_model)


def test_a_paraphrase_lies_between_a_copy_and_another_subject(embedder):
    copy, paraphrase, other = embedder.similarities(QUESTION, TEXTS)
    assert copy == 1
    assert other < 0.3 < 0.8 < paraphrase < 1


def test_an_empty_text_and_one_beyond_the_models_length_have_a_similarity(embedder):
    empty, long = embedder.similarities(QUESTION, ["", QUESTION + " And then some." * 200])
    assert -1 < empty < long < 1
