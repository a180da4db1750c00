"""A split that is being shaped: where it starts, and what applying it would give."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import Column
from rulegen.model.language.parser import bound_of
from rulegen.model.outcomes.base import Sample
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.tree import Node
from rulegen.report.page.scorecard import tiles
from rulegen.revise.candidates import gain
from rulegen.revise.split_text import read_split, split_text
from rulegen.workbench.inspection.comparison import statistics_of
from rulegen.workbench.steps import Step

# A number as the page writes it. Any other comma may be a decimal one, and is refused.
WITH_THOUSANDS = re.compile(r"<?\s*[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


class Draft(NamedTuple):
    tests: Sequence[Condition]  # of the branches that take values
    missing_apart: bool = False

    @classmethod
    def of(cls, branches: Iterable[Condition]) -> "Draft":
        tests = list(branches)
        for_values = [test for test in tests if test.values or not test.only]
        return cls(for_values, len(for_values) < len(tests))

    def cut_texts(self, column: Column) -> list[str]:
        return write_cuts([test.up_to for test in self.tests if test.up_to is not None], column)

    def group_of(self, value: Any) -> int:
        """Return the position of the branch that takes a category, or else of the first.

        A category whose rows all lack an outcome is in no branch, and cannot have its own.
        """
        passing = (j for j, test in enumerate(self.tests) if test.passes(value))
        return next(passing, 0)


class ScoreChange(NamedTuple):
    name: str
    meaning: str
    changes: list[tuple[str, str]]  # before and after, on each side


def write_cuts(cuts: Iterable[Any], column: Column) -> list[str]:
    """Write each cut as `read_cuts` reads it."""
    return [split_text(column, [cut]).removeprefix(f"{column.name}:") for cut in sorted(cuts)]


def read_cuts(texts: Sequence[str], column: Column) -> list[Any]:
    """Return the typed cuts in order. Empty fields and repeats are passed over."""
    cuts = set()
    for text in filter(None, map(str.strip, texts)):
        if WITH_THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        if bound_of(text.removeprefix("<").strip(), column) is None:
            form = (
                "a day such as 2024-03-31" if column.kind == "date" else "a number such as 1250.5"
            )
            raise RulegenError(f"{quoted(text)} cannot be a cut. Write {form}.")
        cuts.add(read_split(column, text, ()).tests[0].up_to)
    return sorted(cuts)


def node_after(node: Node, before: Step, after: Step) -> Node:
    """Return the node that stands in this one's place after an edit to it."""
    return after.rule_set.body.nodes[before.rule_set.body.nodes.index(node)]


def split_gains(step: Step, node: Node) -> list[float | None]:
    """Return the gain of a node's split on each side, as the ranking of columns measures it."""
    by_side = zip(*(statistics_of(step, child) for child in node.children))
    return [gain(side.outcome, parts) for side, parts in zip(step.sides.values(), by_side)]


def branch_taking(node: Node, values: Sequence[Any]) -> Node:
    """Return the child that takes a group of categories. Those without outcomes may be in none."""
    return max(
        node.children, key=lambda child: sum(map(child.test.passes, values)) if child.test else 0
    )


def replaced_rules(node: Node, after: Step) -> list[str]:
    """Return the ids of the rules below an inner node that an edit to it does not keep."""
    remaining = {part.id for part in after.rule_set.body.nodes}
    leaves = [below for below in node.below() if below is not node and not below.children]
    return [leaf.id for leaf in leaves if leaf.id not in remaining]


def score_changes(before: Step, after: Step) -> list[ScoreChange]:
    old_scores, changes = _scores(before), []
    for name, (meaning, values) in _scores(after).items():
        _, old_values = old_scores.get(name, (meaning, values))
        changes.append(ScoreChange(name, meaning, list(zip(old_values, values))))
    return changes


def _scores(step: Step) -> dict[str, tuple[str, list[str]]]:
    """Return the meaning of each score of the scorecard, and its value on each side."""
    rule_set = step.rule_set
    samples = {"Training": Sample(rule_set.outcome, rule_set.answered or [])}
    if step.unseen:
        samples["Holdout"] = step.unseen
    scores = {}
    for tile in tiles(samples, rule_set.task):
        score = next(iter(tile.values()))
        values = [tile[side].value if side in tile else "–" for side in samples]
        scores[score.name] = score.meaning, values
    return scores
