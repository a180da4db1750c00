"""A rule set, and the reference evaluator that defines what it answers."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from string import ascii_lowercase
from typing import Any

from rulegen.errors import RulegenError, quoted, some
from rulegen.model.columns.column import Column, Label
from rulegen.model.columns.operators import View
from rulegen.model.history.edits import Settings
from rulegen.model.history.log import Baseline, Changes, Provenance, Recipe
from rulegen.model.language.words import expression
from rulegen.model.outcomes.alerts import Outlook
from rulegen.model.outcomes.base import Figures, Outcome, Statistics, total
from rulegen.model.outcomes.classes import Classes
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region, Space
from rulegen.model.rules.constraints import Constraints
from rulegen.model.rules.rule import DecisionList, Role, Rule, RuleAudit
from rulegen.model.rules.tree import Node, NodeSpec, Tree, build_tree


@dataclass(frozen=True)
class RuleSet:
    outcome: Outcome
    columns: tuple[Column, ...]
    body: Tree | DecisionList
    recipe: Recipe = field(default_factory=Recipe)
    provenance: Provenance = field(default_factory=Provenance)
    constraints: Constraints = field(default_factory=Constraints)
    unknown: Label | None = None  # the answer for a new value or an unexpected blank
    known_whole: Statistics | None = None  # kept where an edit has left some rules without figures
    decided: tuple[Region, ...] = ()  # rows that a move, or an edit by hand, gave another answer
    removed: tuple[Rule, ...] = ()  # the rules of its tree that an edit by hand changed or deleted
    kept_baseline: Baseline | None = None  # where an edit or a recount came after it
    changes: Changes | None = None
    outlook: Outlook = field(default_factory=Outlook)  # of alerts
    days: int | None = None  # that the counted rows span, where alerts have a --time

    def match(self, row: Mapping[str, Any]) -> Rule:
        """The reference evaluator: the first rule, then fallback, whose conditions all pass."""
        for column in self.inputs:
            if column.name not in row:
                raise RulegenError(f"the row has no column {quoted(column.name)}")
        values = {column.name: self.value(column, row) for column in self.used}
        for rule in self.all_rules:
            for test in rule.when:
                if not test.passes(values[test.column]):
                    break
            else:
                return rule
        raise AssertionError("the last fallback has no conditions")

    def value(self, column: Column, row: Mapping[str, Any]) -> Any:
        if not column.formula:
            return column.read(row[column.name])
        return column.formula.value(lambda name, view: self.column[name].operand(row[name], view))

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
    def settings(self) -> Settings:
        return Settings(self.outcome.cutoff, self.unknown)

    def find(self, wanted: str, flag: str) -> Rule:
        by_id = {rule.id.upper(): rule for rule in self.all_rules}
        if wanted.upper() not in by_id:
            ids = some((rule.id for rule in self.all_rules), 200)
            raise RulegenError(f"{flag}: there is no rule {quoted(wanted)}. There are: {ids}.")
        return by_id[wanted.upper()]

    def refers(self, rule: Rule) -> bool:
        """Whether this rule gives the answer for unknown values."""
        return self.unknown is not None and rule.role in (Role.GUARD, Role.FALLBACK)

    @cached_property
    def column(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def used(self) -> tuple[Column, ...]:
        """The columns and derived values that the rules test, in order of first use."""
        return tuple(self.column[name] for name in self.tests)

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that a row needs."""
        return self.sources_of(self.used)

    def sources_of(self, columns: Iterable[Column]) -> tuple[Column, ...]:
        names = dict.fromkeys(name for column in columns for name in column.sources)
        return tuple(self.column[name] for name in names)

    @cached_property
    def reads(self) -> set[tuple[str, View]]:
        """The columns that the tested values are derived from, and as what."""
        return {own for column in self.used if column.formula for own in column.formula.reads}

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
            formula = self.column[test.column].formula
            subject = [expression(formula)] if formula else test.column
            return [subject, test.values, test.only, test.above, test.up_to, test.missing]

        parts = [
            [[[meaning(test) for test in rule.when], rule.then] for rule in rules]
            for rules in (self.rules, self.fallbacks)
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    @cached_property
    def whole(self) -> Statistics | None:
        """The evidence of the whole table; None once the file was edited by hand."""
        answered = self.body.answered
        return total(evidence for _, evidence in answered) if answered else self.known_whole

    @property
    def own_baseline(self) -> Baseline | None:
        listed = len(self.body.listed)
        rules = tuple(
            Rule(rule.id, rule.when, rule.then, rule.evidence if j < listed else None, rule.role)
            for j, rule in enumerate(self.all_rules)
        )
        return Baseline(self.whole, rules) if self.whole else None

    @property
    def baseline(self) -> Baseline | None:
        """Of the rows that the rules were learned from, or last judged on."""
        return self.kept_baseline or self.own_baseline

    def statistics(self, part: Rule | Node) -> Statistics | None:
        return part.evidence

    def figures(self, rule: Rule, statistics: Statistics | None = None) -> Figures:
        """Empty where they are unknown."""
        rule = replace(rule, evidence=statistics or rule.evidence)
        if rule.evidence is None or self.whole is None:
            return {}
        found = self.outcome.figures(rule.then, rule.evidence, self.whole)
        return found | reach_figures(rule, rule.reach, self.outcome, self.whole)

    def basis(self, rule: Rule) -> Statistics | None:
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

    def with_body(self, body: Tree | DecisionList) -> "RuleSet":
        """The ids of any rules that go are never used again."""
        return replace(self, body=body, provenance=self.provenance._replace(last_id=self.last_id))

    def with_actions(self) -> "RuleSet":
        """After a change of answers. That for unknown values is no action by itself."""
        outcome = self.outcome
        if not outcome.classes:
            return self
        answers = dict.fromkeys(r.then for r in self.all_rules if r.then not in outcome.classes)
        actions = tuple(own for own in answers if own != self.unknown or own in outcome.actions)
        default = self.fallbacks[-1].then
        usual = default if self.body.ends_in_default and default in actions else None
        return replace(self, outcome=replace(outcome, actions=actions, usual=usual))

    def with_tree(self, specs: Sequence[NodeSpec], added: Sequence[Rule] = ()) -> "RuleSet":
        """A direction needs each fallback to have its own rate."""
        every, numbers = bool(self.constraints.directions), count(self.last_id + 1)
        tree = build_tree(specs, self.column, every, self.unknown, numbers)
        return self.with_body(replace(tree, added=tuple(added)))

    def with_rule(self, rule: Rule, place: int) -> "RuleSet":
        """Under the next id, at this place among a list's rules or a tree's added ones."""
        rule, added = replace(rule, id=f"R{self.last_id + 1}"), self.body.added
        if tree := self.tree:
            return self.with_body(replace(tree, added=(*added[:place], rule, *added[place:])))
        rules = (*self.rules[:place], rule, *self.rules[place:])
        return self.with_body(DecisionList(rules, self.fallbacks))

    def revised(
        self,
        rule_of: Callable[[Rule], Rule],
        spec_of: Callable[[Node], NodeSpec] = lambda node: node.spec,
    ) -> "RuleSet":
        """A tree's nodes follow the answers of their rules, and give them tests and evidence."""
        if not (tree := self.tree):
            rules, fallbacks = (tuple(map(rule_of, own)) for own in (self.rules, self.fallbacks))
            return self.with_body(DecisionList(rules, fallbacks))
        specs = []
        for node in tree.nodes:
            spec, rule = spec_of(node), rule_of(node.rule)
            specs.append(
                spec._replace(
                    then=spec.then if rule.then == node.rule.then else rule.then,
                    rule=spec.rule and rule,
                    fallback=spec.fallback and rule_of(spec.fallback),
                )
            )
        return self.with_tree(specs, list(map(rule_of, tree.added)))

    def answering(self, answer: Callable[[Label, Statistics, list[str]], Label]) -> "RuleSet":
        """Ask again each answer that rests on rows and is not a person's.

        `answer` gets the present one, the evidence, and the ids of the rules that have those rows.
        """

        def asked(rule: Rule, then: Label, evidence: Statistics | None, ids: list[str]) -> Label:
            free = not (rule.is_decided or self.refers(rule))
            return answer(then, evidence, ids) if free and evidence and evidence.rows else then

        def rule_of(rule: Rule) -> Rule:
            return replace(rule, then=asked(rule, rule.then, rule.evidence, [rule.id]))

        def spec_of(node: Node) -> NodeSpec:
            ids = [own.rule.id for own in node.below() if not own.children]
            return node.spec._replace(then=asked(node.rule, node.then, node.evidence, ids))

        return self.revised(lambda rule: rule, spec_of) if self.tree else self.revised(rule_of)

    @cached_property
    def surprises(self) -> list[Condition]:
        """What training never had, in each column that rules other than added ones use."""
        own = {t.column for rule in self.rules if rule.role is not Role.ADDED for t in rule.when}
        return [test for test in self.novelties if test.column in own]

    @cached_property
    def novelties(self) -> list[Condition]:
        """The same, in each column that any rule uses."""
        return [t for c in self.used if (t := _surprise(c)) and t.possible(c)]

    def unweighted(self) -> "RuleSet":
        """With each row as one, as far as the evidence shows that."""
        outcome = self.outcome

        def plain(evidence: Statistics | None) -> Statistics | None:
            return evidence and outcome.unweighted(evidence)

        return replace(
            self, outcome=replace(outcome, weight=None), known_whole=plain(self.known_whole)
        ).revised(
            lambda rule: replace(rule, evidence=plain(rule.evidence), reach=None),
            lambda node: node.spec._replace(evidence=plain(node.evidence)),
        )

    def without_evidence(self) -> "RuleSet":
        body = DecisionList(self.rules, self.fallbacks).with_evidence([None] * len(self.all_rules))
        return replace(self, body=body, known_whole=None, kept_baseline=None, days=None)


def reach_figures(
    rule: Rule, reach: RuleAudit | None, outcome: Outcome, whole: Statistics
) -> Figures:
    if not reach:
        return {}
    found: Figures = {"value": reach.value, "matches_value": reach.value_alone}
    for name, own in (("matches", reach.matches), ("changed_if_dropped", reach.changed)):
        figures = outcome.figures(rule.then, own, whole)
        if isinstance(outcome, Classes):
            figures["outcomes"] = outcome.mix(own)
        shown = (key for key in (outcome.HEADLINE, "cases", "outcomes") if key in figures)
        found |= {name: own.rows} | {f"{name}_{key}": figures[key] for key in shown}
    return {key: own for key, own in found.items() if own is not None or "value" not in key}


def _surprise(column: Column) -> Condition | None:
    if column.seen and column.kind == "nominal" and not column.formula:
        return Condition(column.name, column.seen.values, missing=not column.seen.blanks)
    if column.seen and not column.seen.blanks:
        return Condition.among(column.name, (), missing=True)
    return None
