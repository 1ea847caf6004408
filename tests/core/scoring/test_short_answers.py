"""A short gold inside a sentence: right if it is asserted, wrong if it is only there."""

import pytest

from ppcv.core.scoring.short_answers import is_right_text
from ppcv.core.scoring.text import extract_text

RIGHT = """
The ferry reaches Holm by noon. | Holm
Buonasera a tutti | buonasera
Paris, France | Paris
The answer is J. R. R. Tolkien. | Tolkien
The answer is the Nile River. | Nile
It was written by Gabriel Garcia Marquez in Mexico. | Gabriel García Márquez
It is not Sydney, it is Canberra. | Canberra
Many think of Sydney, but the capital is Canberra. | Canberra
The band Panic! At The Disco sang it. | Panic! at the Disco
The bridge opened in 1932, and it was widened in 1960. | 1932
It opened on March 9th, 1954, after a long delay. | 9 March 1954
It opened on 9 March 1954 to the public. | March 1954
The town lies in the northern part of Norway. | in northern Norway
The organ that does this is the kidney. | kidneys
It is also called acid precipitation or acid rain. | acid rain
Carl Linnaeus | the Swedish botanist Carl Linnaeus
The first winner was Judith Keppel. | Judith Aline Keppel
The capital is not Lyon. It is Paris. | Paris
It is Lyon. No wait, it is Paris. | Paris
There are 7 continents on Earth. They cover 30% of it. | seven
日本的首都是东京。 | 东京
"""
WRONG = """
The capital is not Sydney. | Sydney
Sydney isn't the capital of Australia. | Sydney
I don't think it is Sydney. | Sydney
Many think it is Sydney, but the capital is Canberra. | Sydney
The capital is Canberra, not Sydney. | Sydney
The capital is Canberra rather than Sydney. | Sydney
The capital is Canberra, which is smaller than Sydney. | Sydney
Although Sydney is larger, the capital is Canberra. | Sydney
The capital is Canberra. Sydney is the largest city. | Sydney
Sydney is large and it lies on the coast of the country. So the capital is Canberra. | Sydney
The answer is Canberra, which lies south of Sydney. | Sydney
It might be Sydney. | Sydney
It is either Sydney or Canberra. | Sydney
It is Canberra or Sydney, I am not sure. | Sydney
Is it Sydney? | Sydney
Perth, Sydney, Canberra | Sydney
The large cities are Perth, Sydney and Darwin. | Sydney
The candidates are:¶- Perth¶- Sydney¶- Darwin | Sydney
The options were these.¶1. Sydney¶2. Perth¶3. Darwin | Sydney
I do not know. Sydney is a large city. | Sydney
It is in West Virginia. | Virginia
They make a colour called Blue-Yellow-Green. | green
The answer is Paris Hilton. | Paris
The king was Henry VIII. | Henry
The answer is Lena Sato of Canada. | Canada
The answer is fig lime lime pear. | fig lime pear
It is often confused with Paris. | Paris
It is Paris. No wait, it is Lyon. | Paris
Paris? No, Lyon. | Paris
The answer is Paris / Lyon. | Paris
The answer is carbon monoxide. | carbon
The answer is the son of Zeus. | Zeus
The answer is vitamin D. | vitamin A
Canberra is smaller than Sydney. | Sydney
It is a thumb. | 👍👍👍
date fig kiwi lime pear | fig kiwi lime pear
He was a Parisian. | Paris
It opened on 9 March 1955. | 9 March 1954
It ran in 1950-1954. | 1954
"""


def is_right(response, gold, question=""):
    found = extract_text(response.replace("¶", "\n"), is_truncated=False)
    return bool(found and is_right_text(found, gold, question))


@pytest.mark.parametrize(("table", "verdict"), [(RIGHT, True), (WRONG, False)], ids=["yes", "no"])
def test_a_gold_counts_where_it_is_asserted(table, verdict):
    rows = [line.split(" | ") for line in table.strip().splitlines()]
    assert [row for row in rows if is_right(*row) is not verdict] == []


def test_repeating_the_question_is_no_answer():
    question = "Which is larger, Oslo or Bergen?"
    assert is_right("Oslo has more people.", "Oslo", question)
    assert not is_right("Bergen is larger, and Oslo is smaller.", "Oslo", question)
    question = "Which goddess was the Temple of Vesta built for?"
    assert is_right("They built it for the goddess Vesta long ago.", "Vesta", question)
    assert is_right("It reaches Holm.", "Holm", "A boat or a bus reaches Holm. Which town is it?")
    assert not is_right("The Temple of Vesta honoured Juno.", "Vesta", question)
