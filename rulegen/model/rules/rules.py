"""Everything that decides an answer, and the reference evaluator that defines it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import Any

from rulegen.errors import RulegenError, option_error, quoted, some
from rulegen.model.columns.column import Column, Label
from rulegen.model.columns.operators import View
from rulegen.model.language.words import expression
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.rules.tree import Tree


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Columns, and a tree or a list of conditions and answers. It holds no figures."""

    columns: tuple[Column, ...]
    body: Tree | DecisionList
    unknown: Label | None = None  # the answer for a new value or an unexpected blank
    # The highest numbers that ids have ever had, so that no id is given out twice.
    last_id: int = 0
    last_node_id: int = 0

    def __post_init__(self) -> None:
        inner_nodes = (node for node in self.body.nodes if node.children)
        for name, parts in (("last_id", self.all_rules), ("last_node_id", inner_nodes)):
            numbers = [int(part.id[1:].rstrip(ascii_lowercase)) for part in parts]
            object.__setattr__(self, name, max([getattr(self, name), *numbers]))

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
        """Read a column, or work out a derived value, for one row. None is missing."""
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

    def find(self, rule_id: str, option: str) -> Rule:
        """The rule that a user named in this option, in any letter case."""
        by_id = {rule.id.upper(): rule for rule in self.all_rules}
        if rule_id.upper() not in by_id:
            ids = some((rule.id for rule in self.all_rules), 200)
            raise option_error(option, f"there is no rule {quoted(rule_id)}. There are: {ids}.")
        return by_id[rule_id.upper()]

    def refers(self, rule: Rule) -> bool:
        """Whether this rule gives the answer for unknown values."""
        return self.unknown is not None and rule.role in (Role.GUARD, Role.FALLBACK)

    @cached_property
    def column(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def tests(self) -> dict[str, list[Condition]]:
        """The distinct conditions on each column that has any."""
        by_column: dict[str, list[Condition]] = {}
        for test in dict.fromkeys(test for rule in self.all_rules for test in rule.when):
            by_column.setdefault(test.column, []).append(test)
        return by_column

    @cached_property
    def used(self) -> tuple[Column, ...]:
        """The columns and derived values that the rules test, in order of first use."""
        return tuple(self.column[name] for name in self.tests)

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that a row must have."""
        return self.sources_of(self.used)

    def sources_of(self, columns: Iterable[Column]) -> tuple[Column, ...]:
        names = dict.fromkeys(name for column in columns for name in column.sources)
        return tuple(self.column[name] for name in names)

    @cached_property
    def reads(self) -> set[tuple[str, View]]:
        """The columns that the tested values are derived from, each with how it is read."""
        return {read for column in self.used if column.formula for read in column.formula.reads}

    @cached_property
    def novelties(self) -> list[Condition]:
        """For each tested column, the condition that passes what training never had there.

        In a column that is tested only through its words, that can only be a blank.
        """
        tests = {column.name: _never_seen(column) for column in self.used}
        for name in (name for column in self.used for name in column.searched):
            if not any(test.values for test in self.tests.get(name, ())):
                tests[name] = _unexpected_blank(self.column[name])
        return [test for name, test in tests.items() if test and test.possible(self.column[name])]

    @cached_property
    def surprises(self) -> list[Condition]:
        """The novelties, without those in columns that only a person's added rules test."""
        not_added = (rule for rule in self.rules if rule.role is not Role.ADDED)
        names = {test.column for rule in not_added for test in rule.when}
        names |= {source for name in names for source in self.column[name].searched}
        return [test for test in self.novelties if test.column in names]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the conditions and answers in order. Ids, names and notes do not change it."""
        formulas = {c.name: expression(c.formula) for c in self.columns if c.formula}
        cache, key = self.body.fingerprints, tuple(formulas.items())
        if key not in cache:
            cache[key] = self._hash(formulas)
        return cache[key]

    def _hash(self, formulas: Mapping[str, str]) -> str:
        def meaning(test: Condition) -> list[Any]:
            subject = [formulas[test.column]] if test.column in formulas else test.column
            return [subject, test.values, test.only, test.above, test.up_to, test.missing]

        parts = [
            [[[meaning(test) for test in rule.when], rule.then] for rule in rules]
            for rules in (self.rules, self.fallbacks)
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _never_seen(column: Column) -> Condition | None:
    if column.seen and column.seen.values and column.kind == "nominal" and not column.formula:
        return Condition(column.name, column.seen.values, missing=not column.seen.blanks)
    return _unexpected_blank(column)


def _unexpected_blank(column: Column) -> Condition | None:
    if column.seen and not column.seen.blanks:
        return Condition.among(column.name, (), missing=True)
    return None
