"""Where a rule set comes from: its options, the rows that judged it, and its last changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from rulegen.model.history.edits import Settings
from rulegen.model.outcomes.base import Statistics
from rulegen.model.rules.rule import DecisionList, Rule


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


class Provenance(NamedTuple):
    """It changes no answer."""

    target_by_default: bool = False
    recounted: bool = False  # the evidence may be of other rows than those it was learned from
    by_hand: bool = False  # a person has edited the file
    last_id: int = 0  # the highest number that an id has had


class Baseline(NamedTuple):
    """What new rows are compared with: some rows, and the rules as they were on them."""

    whole: Statistics
    rules: tuple[Rule, ...]  # and fallbacks, in order, with the rows that each answered if known

    @property
    def body(self) -> DecisionList:
        return DecisionList(self.rules[:-1], self.rules[-1:])


class Reason(StrEnum):
    """What a refresh found of a rule."""

    REFUTED = "refuted"  # the rows go against its answer
    OUTDONE = "outdone"  # other rules do better
    DRIFTED = "drifted"  # its rows differ, but nothing does better


@dataclass(frozen=True)
class Changes:
    """What an edit or a refresh did to give the rule set that holds this."""

    parent: str  # the fingerprint that it started from
    before: tuple[Rule, ...]  # that one's rules and fallbacks
    settings: Settings  # and its settings
    news: bool | None = None  # of a refresh: whether the rows differed. None for an edit.
    reasons: Mapping[str, Reason] = field(default_factory=dict)  # by id
    # With data: the rows that each old rule and each new one share, by their ids.
    flows: Mapping[tuple[str, str], Statistics] = field(default_factory=dict)
