"""A label counts where it is given as the answer, and not where it is only named."""

import pytest

from ppcv.core.scoring.choices import extract_choice
from ppcv.core.scoring.options import options_of

SPAM, TONE, TEAM = ["spam", "not spam"], ["positive", "negative", "neutral"], ["sales", "legal"]
GIVEN = {
    "spam": (
        *("Spam", "Spam: yes", '{"spam": true}', "This is clearly spam.", "It looks like spam."),
        *("I would classify this message as **spam**.", "Spam: it sells cheap watches."),
        *("Yes, this is a spam message.", "Spam, as it has no sender.", "Label: spam"),
    ),
    "not spam": (
        *("Spam: no", '{"spam": false}', "**Spam:** No, it is an invoice."),
        *("This isn't spam.", "It is not a spam message.", "Answer: spam = false", "Non-spam"),
    ),
    "negative": (
        *("It is not positive, it is negative.", "It starts positive, but the tone is negative."),
        *("The tone is negative rather than positive.", "Negative, not positive."),
        *("While the start is positive, it's mostly negative.", "Negative is the best label."),
        *('{"positive": false, "negative": true}', "The review expresses a negative sentiment."),
        *("It seems positive. However, it is negative.", "It has a negative tone."),
        *("<label>negative</label>", "It is negative and the writer will not return."),
        "Positive: no\nNegative: yes\nNeutral: no",
    ),
    "legal": ("This should go to legal.", "Route it to the legal team, since sales cannot help."),
}
ONLY_NAMED = (
    *("There is no spam here.", "This message is free of spam.", "It is spam-free."),
    *("I doubt that this is spam.", "It is unlikely to be spam.", "It lacks spam.", "Spam: 0"),
    *("It would be a stretch to see spam in it.", "Spam is absent.", "Spam risk: low", "Spam?"),
    *("It looks like spam, but it is an invoice.", "It looks like spam. It is not."),
    *("If it had a link, it would be spam.", "It could be spam.", "Spam? No."),
    *("I do not think, on balance, that it is spam.", "The spam filter passed it."),
    *("It is anything but positive.", "It is hardly positive.", "It is less than positive."),
    *("It is the opposite of positive.", "It is too harsh for positive.", "Positive: unlikely"),
    *("It is not positive, negative, or neutral.", "Positive, negative or neutral"),
    *("It is positive and negative.", "It is positive only in name.", "Positive: no"),
    *("Spam: not at all in my view", "It fails to be spam.", "The sender claims that it is spam."),
    *("Sales is a poor fit.", "It was spam before the edit.", "spam, " * 5000),
    *("It is unrelated to sales.", "Nobody in sales can help.", "The answer is outside sales."),
)


@pytest.fixture(params=["fixed labels", "options", "several options"])
def read(request):
    def label_in(response):
        words = response.lower()
        texts = SPAM if "spam" in words else TEAM if "sales" in words or "legal" in words else TONE
        if request.param == "fixed labels":
            found = extract_choice(response, options_of((), texts, False), is_truncated=False)
            return found and found.answer
        options = options_of(texts, (), request.param == "several options")
        found = extract_choice(response, options, is_truncated=False)
        return found and ", ".join(texts["ABC".index(each)] for each in found.answer.split(", "))

    return label_in


@pytest.mark.parametrize("label", GIVEN)
def test_a_label_that_is_given_is_the_answer(read, label):
    assert {each: read(each) for each in GIVEN[label]} == dict.fromkeys(GIVEN[label], label)


def test_a_label_that_is_only_named_is_no_answer(read):
    assert {each: read(each) for each in ONLY_NAMED if read(each)} == {}
