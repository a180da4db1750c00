"""Read one value of a nominal or boolean column, as a person typed it.

The errors do not say where the text stood.
"""

import re
from collections.abc import Collection
from typing import Any

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.columns.column import BOOLEAN_WORDS, BOOLEANS, Column

FULL_NAMES = (
    "monday tuesday wednesday thursday friday saturday sunday january february march april may"
    " june july august september october november december"
)
TRUTHS = BOOLEANS | BOOLEAN_WORDS
FURTHER_CONDITION = re.compile(r"[\s&|;].*[<>=≤≥≠]")
JOIN_WITH_AND = "join conditions with 'and'. If all this is one value, put it in quotes."
# Signs and words that belong to a condition: a range, a pattern, a list or a negation.
CONDITION_SIGNS = re.compile(
    r"""[][(){}<>=≤≥≠!~^*?%|&,;/\\"“”‘…–\n]|\.\.|\s[-+]\s|\d-\d+$|[+_]$|^['$]|^\w-\w$"""
)
CONDITION_WORDS = re.compile(
    r"(?i)(^|\s)(and|or|not|nor|neither|either|but|except|excluding|unless|than|to|through|thru"
    r"|between|in|is|like|matches|includes?|contains?|begins|starts|ends|with|without|any|all"
    r"|only|one of|none of|outside|over|under|above|below|at least|at most)\s"
    r"|^non[- ]|\s(only|above|below|more|less|up)$"
    r"|^(all|any\w*|every\w+|others?|otherwise|else|rest|default|none|empty|blank|null|n\.?a\.?"
    r"|ditto|same|whatever|irrelevant|(don't|doesn't|does not) (care|matter))$"
)


def value_of(text: str, column: Column) -> Any:
    """Return the value that the text spells. A day or a month may be written out in full."""
    if column.formula and column.order:
        short_name, start = text[:3].title(), text.lower().removesuffix(".")
        is_name = any(f"{name}s".startswith(start) for name in FULL_NAMES.split())
        if short_name not in column.order or not is_name:
            first, last = column.order[0], column.order[4]
            raise RulegenError(
                f"expected one of {', '.join(column.order)} here, not {quoted(text)}. A range is"
                f" written as in '{column.name} from {first} to {last}'"
            )
        return short_name
    if (value := column.read(text)) is None:
        raise RulegenError(f"{quoted(text)} counts as missing. Write 'is missing' or 'or missing'")
    return value


def values_between(first: str, last: str, column: Column) -> tuple[str, ...]:
    """Return a run of the column's order. Days and months may wrap around, as in Nov to Feb."""
    for value in (first, last):
        if value not in column.order:
            hint = suggest(value, column.order).removesuffix(".")
            raise RulegenError(f"{quoted(value)} is not in the order. {hint}")
    start, end = column.order.index(first), column.order.index(last)
    if start <= end:
        return column.order[start : end + 1]
    if not column.formula:
        raise RulegenError(f"{quoted(first)} comes after {quoted(last)}. Put the lower end first")
    return column.order[start:] + column.order[: end + 1]


def unknown_value(text: str, known: Collection[str]) -> str:
    """Return the message that refuses an unquoted value which no row has."""
    return (
        f"{quoted(text)} is not a known value. {suggest(text, known)} For blanks, write"
        " 'missing' or 'not missing'. If you mean a value that no row has, put it in double"
        " quotes"
    )


def check_new_value(text: str, known: Collection[str]) -> None:
    """Refuse unquoted text that is not a known value, if it may be meant as a condition.

    Taken as a value, such text would give a rule that silently never fires.
    """
    folded = {value.casefold() for value in known}
    words = re.split(r"[\s+-]+", text.casefold())
    joins_known_values = len(words) > 1 and not folded.isdisjoint(words)
    if joins_known_values or CONDITION_SIGNS.search(text) or CONDITION_WORDS.search(text):
        raise RulegenError(
            f"cannot read {quoted(text)} as a condition, and it is not a known value. If it is"
            " one value, put it in double quotes"
        )
