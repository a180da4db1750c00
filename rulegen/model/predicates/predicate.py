"""A test on a row, as a small tree. Parsers return one, and printers spell one.

Logic has two values here. A comparison or a membership test fails on a missing value, even when
it is negated, and only `IsMissing` can pass one.
"""

from dataclasses import dataclass
from typing import Any, Literal

Sign = Literal["<", "<=", "=", ">=", ">"]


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


Predicate = Comparison | Membership | IsMissing | And | Or
ALWAYS, NEVER = And(()), Or(())


def all_of(*parts: Predicate) -> Predicate:
    return parts[0] if len(parts) == 1 else And(parts)


def any_of(*parts: Predicate) -> Predicate:
    return parts[0] if len(parts) == 1 else Or(parts)
