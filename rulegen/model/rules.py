"""A rule, and rules that are tried in order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from rulegen.model.columns import Label
from rulegen.model.conditions import Condition
from rulegen.model.outcomes.base import Answered, Evidence, total

ADDED = "added"


@dataclass(frozen=True, slots=True)
class Rule:
    """If every condition in `when` passes, answer `then`."""

    id: str
    when: tuple[Condition, ...]
    then: Label
    evidence: Evidence | None  # None where it is unknown, as after an edit
    name: str = ""
    note: str = ""
    edited: str = ""  # what a person changed

    @property
    def is_fallback(self) -> bool:
        return self.id.startswith("F")


@dataclass(frozen=True)
class DecisionList:
    """Rules that may overlap, so the first match wins. Evidence is of the rows that reach one."""

    rules: tuple[Rule, ...]
    fallbacks: tuple[Rule, ...]  # the last has no conditions
    ordered: ClassVar[bool] = True

    @property
    def listed(self) -> tuple[Rule, ...]:
        """The rules whose evidence is of the rows that they answer."""
        return self.rules + self.fallbacks

    @property
    def answered(self) -> Answered | None:
        known = [(rule.then, rule.evidence) for rule in self.listed if rule.evidence]
        return known if len(known) == len(self.listed) else None

    def with_evidence(self, evidence: Sequence[Evidence | None]) -> "DecisionList":
        rules = tuple(
            replace(rule, evidence=own) for rule, own in zip(self.rules + self.fallbacks, evidence)
        )
        return DecisionList(rules[: len(self.rules)], rules[len(self.rules) :])


@dataclass(frozen=True)
class Leaves(DecisionList):
    """A tree's rules and fallbacks, from a file whose nodes were removed."""

    ordered: ClassVar[bool] = False

    @property
    def listed(self) -> tuple[Rule, ...]:
        return self.rules

    @property
    def answered(self) -> Answered | None:
        answered, root = super().answered, self.fallbacks[-1]
        if not (answered and root.evidence):
            return None
        return [*answered, (root.then, root.evidence - total(own for _, own in answered))]
