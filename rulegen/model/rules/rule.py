"""A rule, and rules that are tried in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import takewhile
from typing import ClassVar, NamedTuple

from rulegen.model.columns.column import Label, show
from rulegen.model.history.edits import Move
from rulegen.model.language.words import word
from rulegen.model.outcomes.base import Answered, Statistics
from rulegen.model.predicates.conditions import Condition


class Role(StrEnum):
    """In the order in which rules are tried."""

    ADDED = "added"  # by a person
    GUARD = "guard"  # of a list, against unknown values
    LEARNED = "learned"
    FALLBACK = "fallback"  # for a row that was not meant to fit no rule
    DEFAULT = "default"  # the ordinary last rule of a list


class RuleAudit(NamedTuple):
    """Of a rule among others that overlap it."""

    matches: Statistics  # the rows that pass it, wherever it stands
    changed: Statistics  # those that would get another answer without it
    spare: bool = False  # it can go, with all others that have this mark, and no answer changes
    # Of the cases' value: the share in the rows that it answers, and in all that it matches.
    value: float | None = None
    value_alone: float | None = None


@dataclass(frozen=True, slots=True)
class Rule:
    """If every condition in `when` passes, answer `then`."""

    id: str
    when: tuple[Condition, ...]
    then: Label
    evidence: Statistics | None  # None where it is unknown, as after an edit
    role: Role = Role.LEARNED
    name: str = ""
    note: str = ""
    # What a person did to it.
    moves: tuple[Move, ...] = ()
    overruled: Label | None = None  # the answer that it had
    by_hand: bool = False  # changed it in the file
    upholds: bool = False  # a refresh added it, so that some rows keep the answer of an edit
    reach: RuleAudit | None = None  # in a list, on the rows of its evidence
    origin: str = ""  # where it stood in a policy that was imported

    @property
    def is_fallback(self) -> bool:
        """As users know it: its id starts with F."""
        return self.role not in (Role.ADDED, Role.LEARNED)

    @property
    def is_decided(self) -> bool:
        """Whether its answer is a person's."""
        is_written = self.role is Role.ADDED or self.by_hand or bool(self.origin)
        return is_written or self.overruled is not None or self.upholds

    @property
    def edited(self) -> str:
        """What a person did, for people to read."""
        said = []
        if self.upholds:
            said.append("keeps the answer of an edit")
        elif self.role is Role.ADDED and not self.origin:
            said.append("added")
        if self.by_hand:
            said.append("changed by hand")
        said += (f"{word(m.column)} moved from {show(m.old)} to {show(m.new)}" for m in self.moves)
        if self.overruled is not None:
            same = self.overruled == self.then
            said.append("answer confirmed" if same else f"answered {word(self.overruled)} before")
        return "; ".join(said)


@dataclass(frozen=True)
class DecisionList:
    """Rules that may overlap, so the first match wins. Statistics is of the rows that reach one."""

    rules: tuple[Rule, ...]
    fallbacks: tuple[Rule, ...]  # the last has no conditions
    ordered: ClassVar[bool] = True

    @property
    def ends_in_default(self) -> bool:
        """Otherwise these were a tree's rules, and a row that fits none is news."""
        return self.fallbacks[-1].role is Role.DEFAULT

    @property
    def added(self) -> tuple[Rule, ...]:
        return tuple(takewhile(lambda rule: rule.role is Role.ADDED, self.rules))

    @property
    def listed(self) -> tuple[Rule, ...]:
        """The rules whose evidence is of the rows that they answer."""
        return self.rules + self.fallbacks

    @property
    def answered(self) -> Answered | None:
        known = [(rule.then, rule.evidence) for rule in self.listed if rule.evidence]
        return known if len(known) == len(self.listed) else None

    def with_evidence(self, evidence: Sequence[Statistics | None]) -> "DecisionList":
        rules = tuple(
            replace(rule, evidence=own, reach=None)
            for rule, own in zip(self.rules + self.fallbacks, evidence)
        )
        return DecisionList(rules[: len(self.rules)], rules[len(self.rules) :])
