"""Merge the values of a high-cardinality column that the pruned tree does not tell apart.

The tree's groupings have survived a complexity penalty. A list search that was free to group the
values itself would use them to memorise rows.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rulegen.learner.trees.penalty import MANY_VALUES
from rulegen.model.predicates.conditions import Condition
from rulegen.table.features import Feature, Table


class Groups:
    """`table` has each group of values replaced by its first value, the representative."""

    def __init__(self, table: Table, tests: Collection[Condition]) -> None:
        self._representative: dict[str, dict[str, str]] = {}  # by column and value
        self._tests = tests
        self.table = replace(table, features=list(map(self._grouped, table.features)))

    def _grouped(self, feature: Feature) -> Feature:
        column, values = feature.column, feature.values.tolist()
        if column.kind != "nominal" or column.order or len(values) <= MANY_VALUES:
            return feature
        tested = [set(test.values) for test in self._tests if test.column == column.name]
        firsts: dict[tuple[bool, ...], str] = {}
        keys = (tuple(value in named for named in tested) for value in values)
        merged = [firsts.setdefault(key, value) for key, value in zip(keys, values)]
        self._representative[column.name] = dict(zip(values, merged))
        kept, place = np.unique(np.array(merged, dtype=object), return_inverse=True)
        codes = np.append(place, len(kept)).astype(feature.codes.dtype)
        return Feature(column, kept, codes[feature.codes])

    def spelt_out(self, test: Condition) -> Condition:
        """Rewrite a test of representatives as a test of all the values that they stand for."""
        if not (first := self._representative.get(test.column)):
            return test
        named = set(test.values)
        return replace(test, values=tuple(value for value in first if first[value] in named))
