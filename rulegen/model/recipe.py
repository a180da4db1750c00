"""The options that rules were learned with, so that a refresh can obey them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

SCIKIT_LEARN = "scikit-learn"  # the algorithm of a tree that was converted from there


def share_text(share: float) -> str:
    """Write a share as a percentage, or as a decimal if the percentage would not read back."""
    percentage = f"{100 * share:.12g}"
    return f"{percentage}%" if float(percentage) / 100 == share else repr(share)


class HoldoutRecord(NamedTuple):
    """Identifies the rows of a table that were held out, and that the rules have never seen."""

    share: float
    digest: str  # of their content, so it does not depend on their order or the file's format


class StartingRules(NamedTuple):
    """Identifies the rules that `start_from` named."""

    file: str  # as it was given. It is empty for rules that were given as an object.
    fingerprint: str


class Provenance(NamedTuple):
    """What it takes to learn the same rules again, beside the options of learning."""

    reading: tuple[tuple[str, Any], ...] = ()  # the options that the table was read with
    file_roles: tuple[str, ...] = ()  # "count" or "weight", if the file had them built in
    start_from: StartingRules | None = None
    holdout_share: float | None = None  # only where there is no `HoldoutRecord` to hold it
    changed: bool = False  # an edit or a refresh has changed the rules or their settings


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
    provenance: Provenance = Provenance()  # noqa: RUF009 (it is immutable)

    @property
    def holdout_share(self) -> str | None:
        """The share that learning held out, as in "25%"."""
        share = self.holdout.share if self.holdout else self.provenance.holdout_share
        return share_text(share) if share else None

    def with_provenance(self, **changes: Any) -> Self:
        return replace(self, provenance=self.provenance._replace(**changes))
