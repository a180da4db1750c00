"""Both spellings of an accented letter, for targets that cannot normalise Unicode."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import permutations

from rulegen.model.columns.column import Column
from rulegen.model.printer import listed_values
from rulegen.model.ruleset import RuleSet


def compositions(texts: Iterable[str]) -> dict[str, str]:
    """Map each decomposed spelling of the texts' letters to the letter, longest first."""
    letters = {letter for text in texts for letter in text if not letter.isascii()}
    pairs = {spelling: letter for letter in letters for spelling in _decomposed(letter)}
    return dict(sorted(pairs.items(), key=lambda pair: (-len(pair[0]), pair)))


def _decomposed(letter: str) -> Iterator[str]:
    """Yield the letter's other spellings. With two accents, either may stand apart, or both."""
    base, *marks = list(unicodedata.normalize("NFD", letter))
    for order in permutations(marks):
        for joined in range(len(order)):
            start = unicodedata.normalize("NFC", base + "".join(order[:joined]))
            spelling = start + "".join(order[joined:])
            if unicodedata.normalize("NFC", spelling) == letter:
                yield spelling


def compared_texts(column: Column, rule_set: RuleSet) -> list[str]:
    """Return the values, markers and pieces that the rules compare a column's text with."""
    if column.kind != "nominal":
        return []
    texts = list(column.spelling.missing)
    for test in rule_set.tests.get(column.name, ()):
        texts += listed_values(test.predicate)
    for derived in rule_set.used:
        if derived.formula and column.name in derived.searched:
            piece = str(derived.formula.operands[1])
            texts += [piece, piece.upper()]
    return texts
