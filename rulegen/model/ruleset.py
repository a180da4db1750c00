"""A rule set, and the reference evaluator that defines what it answers."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from string import ascii_lowercase
from typing import Any

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns import Column, Label
from rulegen.model.conditions import Condition
from rulegen.model.constraints import Constraints
from rulegen.model.outcomes.base import Evidence, Figures, Outcome, total
from rulegen.model.regions import Space
from rulegen.model.rules import DecisionList, Rule
from rulegen.model.tree import NodeSpec, Tree, build_tree


@dataclass(frozen=True)
class Provenance:
    """How the rules and their figures were made. It changes no answer."""

    options: Mapping[str, Any] = field(default_factory=dict)
    target_by_default: bool = False
    recounted: bool = False  # the evidence may be of other rows than those it was learned from
    edited: bool = False  # by hand, since the file was saved
    last_id: int = 0  # the highest number that an id has had
    before_edit: tuple[tuple[Condition, ...], ...] = ()  # what a tree's rules covered then


@dataclass(frozen=True)
class RuleSet:
    outcome: Outcome
    columns: tuple[Column, ...]
    body: Tree | DecisionList
    provenance: Provenance = Provenance()
    constraints: Constraints = field(default_factory=Constraints)
    unknown: Label | None = None  # the answer for a new value or an unexpected blank
    known_whole: Evidence | None = None  # kept where an edit has left some rules without figures

    def match(self, row: Mapping[str, Any]) -> Rule:
        """The reference evaluator: the first rule, then fallback, whose conditions all pass."""
        values = {}
        for column in self.used:
            if column.name not in row:
                raise RulegenError(f"the row has no column {quoted(column.name)}")
            values[column.name] = column.read(row[column.name])
        for rule in self.all_rules:
            for test in rule.when:
                if not test.passes(values[test.column]):
                    break
            else:
                return rule
        raise AssertionError("the last fallback has no conditions")

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.body.rules

    @property
    def fallbacks(self) -> tuple[Rule, ...]:
        return self.body.fallbacks

    @cached_property
    def all_rules(self) -> tuple[Rule, ...]:
        return self.rules + self.fallbacks

    @property
    def tree(self) -> Tree | None:
        return self.body if isinstance(self.body, Tree) else None

    @property
    def ends_in_default(self) -> bool:
        """A simplified list is meant to leave rows to its last rule. Elsewhere that is news."""
        return bool(self.provenance.options.get("simplify"))

    @cached_property
    def column(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def used(self) -> tuple[Column, ...]:
        """The columns that a row needs, in order of first use."""
        return tuple(self.column[name] for name in self.tests)

    @cached_property
    def tests(self) -> dict[str, list[Condition]]:
        """The distinct conditions on each column that has any."""
        found: dict[str, list[Condition]] = {}
        for test in dict.fromkeys(test for rule in self.all_rules for test in rule.when):
            found.setdefault(test.column, []).append(test)
        return found

    @cached_property
    def fingerprint(self) -> str:
        def meaning(test: Condition) -> list[Any]:
            return [test.column, test.values, test.only, test.above, test.up_to, test.missing]

        parts = [
            [[[meaning(test) for test in rule.when], rule.then] for rule in rules]
            for rules in (self.rules, self.fallbacks)
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    @cached_property
    def whole(self) -> Evidence | None:
        """The evidence of the whole table; None once the file was edited by hand."""
        answered = self.body.answered
        return total(evidence for _, evidence in answered) if answered else self.known_whole

    def figures(self, rule: Rule) -> Figures:
        """Empty where they are unknown."""
        if rule.evidence is None or self.whole is None:
            return {}
        return self.outcome.figures(rule.then, rule.evidence, self.whole)

    def basis(self, rule: Rule) -> Evidence | None:
        """For its probabilities. A list's fallback with no rows has those of the rules in it."""
        if not (rule.is_fallback and rule.evidence and not rule.evidence.rows and self.whole):
            return rule.evidence
        outside = [side for test in rule.when for side in test.opposites()]
        space = Space(self.columns)
        inside = [
            other.evidence
            for other in self.rules
            if other.evidence and all(space.meet({}, [*other.when, t]) is None for t in outside)
        ]
        return total(inside) if any(own.rows for own in inside) else self.whole

    @cached_property
    def last_id(self) -> int:
        numbers = (int(rule.id[1:].rstrip(ascii_lowercase)) for rule in self.all_rules)
        return max(self.provenance.last_id, *numbers)

    def with_tree(
        self,
        specs: Sequence[NodeSpec],
        added: Sequence[Rule] = (),
        numbers: Iterator[int] | None = None,
    ) -> "RuleSet":
        """A direction needs each fallback to have its own rate."""
        every, numbers = bool(self.constraints.directions), numbers or count(self.last_id + 1)
        tree = build_tree(specs, self.column, every, self.unknown, numbers)
        provenance = replace(self.provenance, last_id=self.last_id)
        return replace(self, body=replace(tree, added=tuple(added)), provenance=provenance)

    @cached_property
    def surprises(self) -> list[Condition]:
        """For a list: what training never had, in each column that the rules use."""
        found = []
        for column in self.used if self.ends_in_default else ():
            if column.seen and column.kind == "nominal":
                found.append(
                    Condition(column.name, column.seen.values, missing=not column.seen.blanks)
                )
            elif column.seen and not column.seen.blanks:
                found.append(Condition.among(column.name, (), missing=True))
        return found

    def without_evidence(self) -> "RuleSet":
        body = DecisionList(self.rules, self.fallbacks).with_evidence([None] * len(self.all_rules))
        return replace(self, body=body, known_whole=None)
