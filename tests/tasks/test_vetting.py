"""The checks inside the stage paraphrase."""

from dataclasses import replace

from ppcv.core.model.trace import Pin, Vetting
from ppcv.tasks import paraphrase
from tests.tasks.conftest import NEW, ROW

ALTERED = ROW["question"].replace(" are there", " are there in each pen")
RENUMBERED = ROW["question"].replace("Box 1", "Box 777")


def fates(trace):
    return [(each.variant, each.rejection, each.flag) for each in trace.paraphrases]


def test_a_users_own_is_flagged_and_kept(take):
    own = replace(NEW.question, paraphrases=(ALTERED, RENUMBERED, ALTERED.upper()))
    assert fates(take(replace(NEW, question=own), paraphrase)) == [
        (1, None, "asks something else"),
        (None, "numbers changed", "numbers changed"),
        (None, "copy of another paraphrase", "copy of another paraphrase"),
    ]


def test_a_users_own_with_other_numbers_is_dropped_whatever_else_is_wrong(take):
    padding = " Think about this with great care." * 9
    own = replace(NEW.question, paraphrases=(ROW["question"] + padding, RENUMBERED + padding))
    assert fates(take(replace(NEW, question=own), paraphrase)) == [
        (1, None, "contains working or an answer"),
        (None, "numbers changed", "numbers changed"),
    ]


def test_a_pinned_one_stays_and_is_not_replaced(take):
    trace = take(replace(NEW, pin=Pin(2, (ALTERED, RENUMBERED))), paraphrase)
    assert fates(trace) == [(1, None, "asks something else"), (2, None, "numbers changed")]
    assert not trace.calls


def test_a_known_verdict_is_reused_and_the_model_tries_again(take):
    first, *others = take(NEW, paraphrase).paraphrases
    known = {first.text: Vetting("meaning changed", 0.05, is_stored=True)}
    trace = take(replace(NEW, vettings=known), paraphrase)
    assert fates(trace)[0] == (None, "meaning changed", "meaning changed")
    assert trace.paraphrases[0].score == 0.05
    assert len(trace.paraphrases) > 1 + len(others)
    assert list(trace.paraphrase_variants) == [1, 2]
