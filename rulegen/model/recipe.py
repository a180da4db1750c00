"""The options that rules were learned with, so that a refresh can obey them."""

from dataclasses import dataclass
from typing import NamedTuple


class HoldoutRecord(NamedTuple):
    """Identifies the rows of a table that were held out, and that the rules have never seen."""

    share: float
    digest: str  # of their content, so it does not depend on their order or the file's format


@dataclass(frozen=True)
class Recipe:
    """The options of learning that the outcome, the columns and the constraints do not hold."""

    algorithm: str = "auto"
    simplify: bool = False
    max_depth: int | None = None
    min_leaf: int | str | None = None
    min_gain: float | None = None
    max_rules: int | None = None
    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    derive: tuple[str, ...] = ()
    group: str | int | None = None
    time: str | int | None = None
    dialect: str | None = None  # of the SQL that the rules were imported from
    target_by_default: bool = False  # nobody named the target, so it is the last column
    holdout: HoldoutRecord | None = None  # where a share of the table was held out
