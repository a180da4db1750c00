"""The best split that each column offers one node, on the training rows and on a holdout."""

from dataclasses import replace
from typing import Any

from rulegen.emit.wording import wording
from rulegen.errors import holding_notes
from rulegen.formats.raw import RawTable
from rulegen.learner.trees.choices import Choice
from rulegen.model.columns.column import Column, Seen
from rulegen.model.language.words import phrase
from rulegen.model.outcomes.base import Outcome, Statistics, total
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.revise.branches import required_column
from rulegen.revise.node_rows import RowsAtNode, named_node
from rulegen.revise.offered_columns import further_columns
from rulegen.revise.recount import with_new_classes
from rulegen.revise.rows import NewRows, in_memory, present
from rulegen.revise.search import NodeSearch
from rulegen.revise.split_gain import holdout_gain, training_gain
from rulegen.revise.split_text import is_blank, split_text


def candidates_in_table(
    rule_set: RuleSet, raw: RawTable, reading: ReadOptions, at: str, holdout: RawTable | None = None
) -> list[dict[str, Any]]:
    """Read the tables for these rules, and return the candidates at one node."""
    named_node(rule_set, at, "at")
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
    node = named_node(rule_set, at, "at")
    node_rows = RowsAtNode(rule_set, training, node)
    node_rows.require_outcomes("at")
    search = NodeSearch(rule_set, training, node, further_columns(rule_set, training))
    choices = search.choices(only=required_column(rule_set, node))
    on_training = node_rows.divided([choice.tests for choice in choices])
    on_holdout = {}
    if holdout:
        held_out = RowsAtNode(rule_set, holdout, node)
        scored = {c.column: c.tests for c in choices if held_out.has(rule_set.column[c.column])}
        on_holdout = dict(zip(scored, held_out.divided(list(scored.values()))))

    splits = []
    for choice, parts in zip(choices, on_training):
        held_parts, held_gain = on_holdout.get(choice.column), None
        branches = [
            {"when": phrase(test, rule_set.column), **_figures(training.outcome, part)}
            | {"holdout_rows": None, "holdout_outcome": None}
            for test, part in zip(choice.tests, parts)
        ]
        if holdout and held_parts:
            whole = rule_set.whole or total(parts)
            held_gain = holdout_gain(training.outcome, parts, whole, holdout.outcome, held_parts)
            for branch, part in zip(branches, held_parts):
                branch |= _figures(holdout.outcome, part, "holdout_")
        splits.append(
            {
                "column": choice.column,
                "gain": training_gain(training.outcome, parts),
                "holdout_gain": held_gain,
                "beyond_chance": choice.beyond_chance,
                "split": f"{node.id}={_text(choice, rule_set.column[choice.column], node_rows)}",
                "branches": branches,
            }
        )
    return sorted(splits, key=lambda split: (-split["gain"], split["column"]))


def _figures(outcome: Outcome, statistics: Statistics, prefix: str = "") -> dict[str, Any]:
    caption = wording(outcome).caption(statistics) if statistics.rows else None
    return {f"{prefix}rows": statistics.rows, f"{prefix}outcome": caption}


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
