"""The best split that each column offers one node, on the training rows and on a holdout."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from rulegen.emit.wording import wording
from rulegen.errors import RulegenError, holding_notes
from rulegen.formats.raw import RawTable
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.screening.identifiers import id_reasons
from rulegen.learner.screening.personal import personal_content
from rulegen.learner.trees.choices import Choice
from rulegen.model.columns.column import Column, Seen, matching
from rulegen.model.language.words import phrase
from rulegen.model.outcomes.base import Outcome, Statistics, total
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, ReadOptions
from rulegen.revise.branches import required_column
from rulegen.revise.node_rows import RowsAtNode, find_node
from rulegen.revise.recount import with_new_classes
from rulegen.revise.rows import NewRows, in_memory, present
from rulegen.revise.search import NodeSearch
from rulegen.revise.split_text import is_blank, split_text
from rulegen.table.features import Table
from rulegen.table.selection import ROLES, columns_named_by

# The columns of each table that are no inputs, and that name neither rows nor people.
_screened: WeakKeyDictionary[Table, list[Column]] = WeakKeyDictionary()


def candidates_in_table(
    rule_set: RuleSet, raw: RawTable, reading: ReadOptions, at: str, holdout: RawTable | None = None
) -> list[dict[str, Any]]:
    """Read the tables for these rules, and return the candidates at one node."""
    find_node(rule_set, at, "at")
    training = in_memory(rule_set, raw, reading, present(rule_set, raw.names, raw.name))
    rule_set, held_out = with_new_classes(rule_set, training), None
    if holdout is not None:
        with holding_notes():  # they would repeat those about the training rows
            columns = present(rule_set, holdout.names, holdout.name)
            held_out = in_memory(rule_set, holdout, reading, columns)
    return candidates(rule_set, training, held_out, at)


def candidates(
    rule_set: RuleSet, training: NewRows, holdout: NewRows | None, at: str
) -> list[dict[str, Any]]:
    """Return each column's best split of a leaf or inner node, highest gain first."""
    node = find_node(rule_set, at, "at")
    node_rows = RowsAtNode(rule_set, training, node)
    node_rows.require_outcomes("at")
    search = NodeSearch(rule_set, training, node, _usable_though_aside(rule_set, training))
    choices = search.choices(only=required_column(rule_set, node))
    on_training = node_rows.divided([choice.tests for choice in choices])
    on_holdout = {}
    if holdout:
        held_out = RowsAtNode(rule_set, holdout, node)
        scored = {c.column: c.tests for c in choices if held_out.has(rule_set.column[c.column])}
        on_holdout = dict(zip(scored, held_out.divided(list(scored.values()))))

    splits = []
    for choice, parts in zip(choices, on_training):
        held_parts = on_holdout.get(choice.column)
        branches = [
            {
                "when": phrase(test, rule_set.column),
                "rows": parts[j].rows,
                "outcome": _caption(training.outcome, parts[j]),
                "holdout_rows": held_parts[j].rows if held_parts else None,
                "holdout_outcome": (
                    _caption(holdout.outcome, held_parts[j]) if holdout and held_parts else None
                ),
            }
            for j, test in enumerate(choice.tests)
        ]
        splits.append(
            {
                "column": choice.column,
                "gain": gain(training.outcome, parts),
                "holdout_gain": gain(holdout.outcome, held_parts)
                if holdout and held_parts
                else None,
                "beyond_chance": choice.beyond_chance,
                "split": f"{node.id}={_text(choice, rule_set.column[choice.column], node_rows)}",
                "branches": branches,
            }
        )
    return sorted(splits, key=lambda split: (-split["gain"], split["column"]))


def gain(outcome: Outcome, parts: Sequence[Statistics]) -> float | None:
    """Return the share of some rows' impurity that parting them removes, or None without rows."""
    if not (parts := [part for part in parts if part.rows]):
        return None
    before = outcome.impurity(total(parts))
    removed = before - sum(map(outcome.impurity, parts))
    return round(max(removed / before, 0.0), 6) if before > 0 else 0.0


def _caption(outcome: Outcome, statistics: Statistics) -> str | None:
    return wording(outcome).caption(statistics) if statistics.rows else None


def _text(choice: Choice, column: Column, node_rows: RowsAtNode) -> str:
    """Write the text that gives exactly this split."""
    blank = is_blank(column.name)
    tests, missing_apart = [test for test in choice.tests if test != blank], blank in choice.tests
    if not column.is_ordered:
        seen = Seen(tuple(node_rows.feature(column.name).values.tolist()), blanks=False)
        groups = [column.arranged(test.values) + ([None] if test.missing else []) for test in tests]
        return split_text(replace(column, seen=seen), groups, missing_apart)
    if any(test.missing for test in tests):
        ranges = [replace(test, missing=False) for test in tests]
        # A direction or `min_leaf` may have kept the blanks from the side that a cut gives them.
        if not tests[node_rows.best_for_blanks(ranges, blank)].missing:
            return column.name
    return split_text(column, [test.up_to for test in tests[:-1]], missing_apart)


def _usable_though_aside(rule_set: RuleSet, rows: NewRows) -> list[Column]:
    """Return the columns that the rules were not learned on, but that a person could split on."""
    dataset = rows.dataset
    assert isinstance(dataset, MemoryDataset)
    if dataset.table not in _screened:
        _screened[dataset.table] = _screen(dataset)
    outcome, recipe = rule_set.outcome, rule_set.recipe
    roles = [outcome.target, outcome.group, recipe.group, recipe.time]
    roles += (getattr(outcome, role) for role in ROLES)
    barred = [*(name for name in roles if isinstance(name, str)), *_ignored(rule_set)]
    return [
        column
        for column in _screened[dataset.table]
        if not any(matching(name, barred) for name in (column.name, *column.sources))
    ]


def _ignored(rule_set: RuleSet) -> set[str]:
    """Return the columns that the owner kept out of learning, by name or by wildcard."""
    names, ignored = list(rule_set.column), set[str]()
    for text in map(str, rule_set.recipe.ignore):
        for part in (text, *text.split(",")):
            with suppress(RulegenError):  # the rules need not have every column of the table
                ignored |= columns_named_by("ignore", ColumnOptions(ignore=[part.strip()]), names)
    return ignored


def _screen(dataset: MemoryDataset) -> list[Column]:
    features = [feature for feature in dataset.table.features if len(feature.values)]
    aside = [feature.column for feature in features if feature.column.use == "aside"]
    if not aside:
        return []
    as_inputs = dataset.with_columns([replace(column, use="input") for column in aside])
    identifiers = id_reasons(as_inputs.only([column.name for column in aside]))
    return [
        column
        for column in aside
        if column.name not in identifiers
        and not (
            column.kind == "nominal"
            and personal_content(column.name, dataset.seen(column.name).values)
        )
    ]
