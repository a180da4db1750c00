"""The patterns for personal text mean the same when they are narrowed to ASCII."""

import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from rulegen.learner.screening import personal

PATTERNS = [
    pattern
    for name, pattern in vars(personal).items()
    if name.isupper() and isinstance(pattern, str) and "\\p" in pattern
]
WORDS = "Ann O'Neil Lee-Ray van Dr. mr 12 4b Road we ask about this x@y.org a@b.C1 NASA [ ^ _ ` ok."


@pytest.mark.parametrize("pattern", PATTERNS, ids=range(len(PATTERNS)))
@pytest.mark.parametrize("other_words", ["", "Émile Żak école 王"])
def test_a_pattern_matches_as_it_is_written(pattern, other_words):
    draw, words = random.Random(0), f"{WORDS} {other_words}".split()
    texts = pa.array(" ".join(draw.choices(words, k=draw.randint(1, 6))) for _ in range(5000))
    as_written = pc.mean(pc.match_substring_regex(texts, pattern)).as_py()
    assert personal.share_matching(texts, pattern) == as_written > 0
