"""A test on a row, as a small tree. Parsers return one, and printers spell one.

Logic has two values here. A comparison or a membership test fails on a missing value, even when
it is negated, and only `IsMissing` can pass one.
"""

from dataclasses import dataclass
from typing import Any, Literal, cast

Sign = Literal["<", "<=", "=", ">=", ">"]
OTHER_SPELLINGS = {"≤": "<=", "=<": "<=", "≥": ">=", "=>": ">=", "==": "="}


@dataclass(frozen=True)
class Comparison:
    column: str
    sign: Sign
    bound: Any  # a number, or an ISO day


@dataclass(frozen=True)
class Membership:
    column: str
    values: tuple[Any, ...]
    negated: bool = False


@dataclass(frozen=True)
class IsMissing:
    column: str
    negated: bool = False


@dataclass(frozen=True)
class And:
    parts: tuple["Predicate", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Predicate", ...]


Atom = Comparison | Membership | IsMissing
Predicate = Atom | And | Or
ALWAYS, NEVER = And(()), Or(())


def all_of(*parts: Predicate) -> Predicate:
    return parts[0] if len(parts) == 1 else And(parts)


def any_of(*parts: Predicate) -> Predicate:
    return parts[0] if len(parts) == 1 else Or(parts)


def plain_sign(text: str) -> Sign:
    return cast(Sign, OTHER_SPELLINGS.get(text, text))


def compared(column: str, sign: str, bound: Any) -> Predicate:
    """Compare a number or a day, with any spelling of a sign. "Not equal" is below or above."""
    if sign in ("<>", "!=", "≠"):
        return Or((Comparison(column, "<", bound), Comparison(column, ">", bound)))
    return Comparison(column, plain_sign(sign), bound)
