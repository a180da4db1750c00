"""The rows that reach one node of a tree, and how a split would divide them."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rulegen.errors import RulegenError, option_error, quoted, some
from rulegen.formats.raw import Array
from rulegen.interface import option_name
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.objectives import objective_for
from rulegen.model.columns.column import Column
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.tree import Node, Tree, When
from rulegen.model.ruleset import RuleSet
from rulegen.revise.rows import NewRows
from rulegen.scoring.matches import passing
from rulegen.table.derivation import Deriver
from rulegen.table.features import Feature, Table
from rulegen.table.response import Response

# Several splits are counted in one pass, while their branches have at most so many combinations.
MOST_COMBINATIONS = 128


def tree_of(rule_set: RuleSet, option: str) -> Tree:
    if not rule_set.tree:
        raise RulegenError(
            f"{option_name(option)} is for a tree, and these rules are a list. Use"
            f" {option_name('add')} or {option_name('drop')}.",
            option,
        )
    return rule_set.tree


def named_node(rule_set: RuleSet, node_id: str, option: str) -> Node:
    """Return the leaf or inner node that the user named in this option, in any letter case."""
    tree = tree_of(rule_set, option)
    by_id = {node.id.upper(): node for node in tree.nodes}
    if node_id.upper() in by_id:
        return by_id[node_id.upper()]
    if node_id.upper().startswith("N"):
        if inner_ids := [node.id for node in tree.nodes if node.children]:
            advice = f"There are: {some(inner_ids, 200)}."
        else:
            advice = f"The tree is the single rule {tree.nodes[0].id}, so name that."
        raise option_error(option, f"there is no node {quoted(node_id)}. {advice}")
    rule = rule_set.find(node_id, option)
    raise option_error(option, f"{rule.id} is not in the tree. Name a leaf or an inner node.")


@dataclass(frozen=True, eq=False)
class CachedResponse(Response):
    """Outcomes that are tallied again and again, so their exact terms are worked out only once."""

    _terms: dict[float, list[list[tuple[Array, Fraction]]]] = field(default_factory=dict)

    @classmethod
    def of(cls, response: Response) -> "CachedResponse":
        return cls(response.outcome, response.labels, response.amounts, response.unlabelled)

    @cached_property
    def labelled(self) -> Response:
        return CachedResponse.of(self.take(self.labelled_rows))

    def exact_terms(self, centre: float) -> list[list[tuple[Array, Fraction]]]:
        if centre not in self._terms:
            self._terms[centre] = list(map(list, super().exact_terms(centre)))
        return self._terms[centre]


class Selection(NamedTuple):
    conditions: tuple[When, ...]  # the node's, and then those of the added rules
    tested: list[Array]  # the codes of their columns, as a name may come to mean other values
    numbers: Array | None  # of the rows, or None for the whole table
    response: CachedResponse


# A person asks many questions of one node in a row, so its rows are remembered for each table's
# response, which stays the same whichever columns are read.
_last_selection: WeakKeyDictionary[Response, Selection] = WeakKeyDictionary()


def _selection(table: Table, conditions: tuple[When, ...]) -> Selection:
    tested = [table.feature[test.column].codes for when in conditions for test in when]
    last = _last_selection.get(table.response)
    if last and last.conditions == conditions and all(map(operator.is_, last.tested, tested)):
        return last
    numbers = _row_numbers(table, *conditions)
    response = table.response if numbers is None else table.response.take(numbers)
    selection = Selection(conditions, tested, numbers, CachedResponse.of(response))
    _last_selection[table.response] = selection
    return selection


def _row_numbers(table: Table, path: When, *added: When) -> Array | None:
    if not (path or added):
        return None
    numbers = passing(table.feature, path, np.arange(len(table)))
    for when in added:
        is_taken = np.zeros(len(table), dtype=bool)
        is_taken[passing(table.feature, when, numbers)] = True
        numbers = numbers[~is_taken[numbers]]
    return numbers


class RowsAtNode:
    """The rows of a table in memory that pass a node's path and that no added rule takes."""

    def __init__(self, rule_set: RuleSet, rows: NewRows, node: Node) -> None:
        assert isinstance(rows.dataset, MemoryDataset)
        self.node, self.source, self._columns = node, rows.source, rule_set.column
        self._table = table = rows.dataset.table.all_rows
        conditions = (node.when, *(rule.when for rule in rule_set.body.added))
        selection = _selection(table, conditions)
        self._numbers, self.response = selection.numbers, selection.response
        self._features: dict[str, Feature] = {}

    def require_outcomes(self, option: str) -> None:
        if not self.response.has_outcomes:
            raise option_error(
                option,
                f"{self.node.id} answers no row of {self.source}, so there is nothing to learn"
                " from.",
            )

    def has(self, column: Column) -> bool:
        """Check whether the table has this column, or what it is derived from."""
        names = self._table.feature
        return column.name in names or all(source in names for source in column.sources)

    def feature(self, name: str) -> Feature:
        """Return a column with the values of the whole table, and the codes of these rows."""
        if name not in self._features:
            features = self._table.feature
            feature = features.get(name) or Deriver(dict(features))(self._columns[name])
            if self._numbers is not None:
                feature = replace(feature, codes=feature.codes.take(self._numbers), hours=None)
            self._features[name] = feature
        return self._features[name]

    def _branch_of_each_row(self, tests: Sequence[Condition]) -> Array:
        """Number the rows by the test that they pass. Those that pass none come last."""
        feature, kind = self.feature(tests[0].column), np.min_scalar_type(len(tests))
        branch = np.full(len(self.response), len(tests), dtype=kind)
        for position, test in enumerate(tests):
            branch -= feature.passes(test) * kind.type(len(tests) - position)
        return branch

    def shared_rows(self, first: Sequence[Condition], second: Sequence[Condition]) -> Array:
        """Count the rows that each branch of one split has in common with each of another."""
        height, width = len(first) + 1, len(second) + 1
        pairs = self._branch_of_each_row(first).astype(np.intp) * width
        pairs += self._branch_of_each_row(second)
        return np.bincount(pairs, minlength=height * width).reshape(height, width)[:-1, :-1]

    def tally(self, group: Array, groups: int) -> list[Statistics]:
        """Return the statistics of each group, given each row's group."""
        centre = self._table.response.centre  # so that the figures are those of a recount
        return self.response.tally(group.astype(np.intp, copy=False), groups, centre)

    def divided(self, splits: Sequence[Sequence[Condition]]) -> list[list[Statistics]]:
        """Return the statistics of each split's branches, and last of the rows that fit none."""
        packs: list[list[tuple[Array, int]]] = []
        for tests in splits:
            branch = self._branch_of_each_row(tests)
            size = int(branch.max(initial=0)) + 1
            if not packs or size * math.prod(size for _, size in packs[-1]) > MOST_COMBINATIONS:
                packs.append([])
            packs[-1].append((branch, size))
        counted = [statistics for pack in packs for statistics in self._tally_together(pack)]
        return [
            parts + [parts[0] - parts[0]] * (len(tests) + 1 - len(parts))
            for tests, parts in zip(splits, counted)
        ]

    def _tally_together(self, pack: list[tuple[Array, int]]) -> list[list[Statistics]]:
        """Count each combination of the splits' branches, and add those up for each split."""
        shape = [size for _, size in pack]
        combination = np.zeros(len(self.response), dtype=np.min_scalar_type(math.prod(shape)))
        for branch, size in pack:
            combination *= size
            combination += branch.astype(combination.dtype, copy=False)
        joint = np.array(self.tally(combination, math.prod(shape)), dtype=object)
        by_split = []
        for size in shape:
            joint = joint.reshape(size, -1)
            by_split.append([total(combinations) for combinations in joint])
            joint = joint.sum(axis=0)
        return by_split

    def best_for_blanks(self, tests: Sequence[Condition], blanks: Condition) -> int:
        """Return the position of the branch whose impurity rises least if the blanks join it."""
        response = self.response if self.response.unlabelled is None else self.response.labelled
        branch = self._branch_of_each_row([*tests, blanks])[self.response.labelled_rows]
        size = len(tests) + 2
        cells = response.labels.astype(np.intp) * size + branch
        sums = response.add_up(cells, response.slots * size).reshape(-1, size)
        objective = objective_for(response.outcome, sums.sum(axis=1), response.fixed_point[1])
        hosts, guest = sums[:, :-2], sums[:, [-2]]
        return int((objective.impurity(hosts + guest) - objective.impurity(hosts)).argmin())
