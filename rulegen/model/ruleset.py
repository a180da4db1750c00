"""A rule set, and the reference evaluator that defines what it answers."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns import Column
from rulegen.model.conditions import Condition
from rulegen.model.constraints import Constraints
from rulegen.model.outcomes import Evidence, Figures, Outcome, total
from rulegen.model.rules import DecisionList, Rule
from rulegen.model.tree import Tree


@dataclass(frozen=True)
class Provenance:
    """How the rules and their figures were made. It changes no answer."""

    options: Mapping[str, Any] = field(default_factory=dict)
    target_by_default: bool = False
    recounted: bool = False  # the evidence may be of other rows than those it was learned from
    edited: bool = False  # by hand, since the file was saved


@dataclass(frozen=True)
class RuleSet:
    outcome: Outcome
    columns: tuple[Column, ...]
    body: Tree | DecisionList
    provenance: Provenance = Provenance()
    constraints: Constraints = field(default_factory=Constraints)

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
        """The evidence of the whole table; None once the rules were edited."""
        answered = self.body.answered
        return total(evidence for _, evidence in answered) if answered else None

    def figures(self, rule: Rule) -> Figures:
        """Empty where they are unknown."""
        if rule.evidence is None or self.whole is None:
            return {}
        return self.outcome.figures(rule.then, rule.evidence, self.whole)

    def without_evidence(self) -> "RuleSet":
        body = DecisionList(self.rules, self.fallbacks).with_evidence([None] * len(self.all_rules))
        return replace(self, body=body)
