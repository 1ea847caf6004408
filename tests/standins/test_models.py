import math

import pytest

from ppcv.core.engines.protocol import Sampling
from tests.standins import SimulatedModel, TransformersModel, simulated_questions, smol_tokenizer
from tests.standins.backend import decode


@pytest.fixture(scope="module")
def model():
    return SimulatedModel(smol_tokenizer())


def ask(text, opening=""):
    return smol_tokenizer().chat_prompt([{"role": "user", "content": text}], opening=opening)


def say(model, prompt, prefix=(), sampling=None):
    steps = decode(model, prompt.token_ids + prefix, max_tokens=99, sampling=sampling).steps
    return tuple(step.token_id for step in steps)


def answer(model, prompt, prefix=()):
    text = smol_tokenizer().response_text(say(model, prompt, prefix), has_ended=True)
    return text.split()[-1].rstrip(".")


def reword(model, question, seed):
    prompt = ask(f'Rewrite this.\n\nQuestion: "{question}"', opening='Paraphrase: "')
    said = say(model, prompt, sampling=Sampling(seed, 0.8))
    assert smol_tokenizer().encode(prompt.text + smol_tokenizer().continuation_text(said)) == (
        prompt.token_ids + said
    )
    return smol_tokenizer().response_text(said, has_ended=True).removesuffix('"')


def test_scoring_agrees_with_sampling(model):
    for seed, question in enumerate(simulated_questions(30)):
        prompt = ask(reword(model, question["question"], seed))
        steps = decode(model, prompt.token_ids, max_tokens=99, sampling=Sampling(seed, 1)).steps
        said = tuple(step.token_id for step in steps)
        text = prompt.text + smol_tokenizer().continuation_text(said)
        assert smol_tokenizer().encode(text) == prompt.token_ids + said
        prefill = decode(model, prompt.token_ids + said, max_tokens=0, score_from=1).prefill
        assert [step.logprob for step in prefill[-len(said) :]] == [step.logprob for step in steps]
        for distribution in (step.distribution for step in prefill):
            assert len(set(distribution.ids)) == len(distribution.ids) >= 12
            assert list(distribution.logprobs) == sorted(distribution.logprobs, reverse=True)
            assert sum(map(math.exp, distribution.logprobs)) <= 1


def test_eight_branches_in_ten_are_sound_under_every_variant(model):
    sound, unsound = [], []
    for question in simulated_questions(100):
        original = ask(question["question"])
        variants = [original, *(ask(reword(model, question["question"], n)) for n in range(3))]
        steps = decode(model, original.token_ids, max_tokens=6).steps
        for token_id in steps[-1].distribution.ids[:3]:
            prefix = (*(step.token_id for step in steps[:-1]), token_id)
            answers = {answer(model, variant, prefix) for variant in variants}
            (sound if answers == {question["answer"]} else unsound).append(len(answers))
            assert answers == {question["answer"]} or question["answer"] not in answers
    assert len(sound) / 300 == pytest.approx(0.8, abs=0.06)
    assert sum(unsound) / len(unsound) > 3


def test_any_other_question_is_reworded_and_answered(model):
    question = 'A "café" has 3 tables and 4 stools. How many seats?'
    assert reword(model, question, 1).endswith(f". {question}")
    assert answer(SimulatedModel(smol_tokenizer(), sound=1), ask(question)) == "7"


@pytest.mark.parametrize("change", [{"weights": 1}, {"sound": 0.5}])
def test_another_model_shows_in_any_text(model, change):
    other = SimulatedModel(smol_tokenizer(), **change)
    for prompt in (smol_tokenizer().text_prompt("The sky is"), ask("Name a colour.")):
        assert say(other, prompt) != say(model, prompt)


def test_the_transformers_model_scores_as_it_generates():
    pytest.importorskip("torch")
    model, prompt = TransformersModel(), smol_tokenizer().text_prompt("One, two, three,")
    steps = decode(model, prompt.token_ids, max_tokens=3).steps
    said = tuple(step.token_id for step in steps)
    assert smol_tokenizer().continuation_text(said) == " four, five"
    scored = decode(model, prompt.token_ids + said, max_tokens=1, score_from=len(prompt.token_ids))
    expected = pytest.approx([step.logprob for step in steps], abs=1e-3)
    assert [step.logprob for step in scored.prefill] == expected
