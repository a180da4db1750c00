"""A list takes the groups of a many-valued column from the pruned tree, which paid for them.

Left to group the values itself, the search would memorise its rows by them.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rulegen.learner.trees.penalty import MANY_VALUES
from rulegen.model.predicates.conditions import Condition
from rulegen.table.features import Feature, Table


class Groups:
    def __init__(self, table: Table, tests: Collection[Condition]) -> None:
        self._first: dict[str, dict[str, str]] = {}  # by column and value, the first of its group
        self._tests = tests
        self.table = replace(table, features=list(map(self._grouped, table.features)))

    def _grouped(self, feature: Feature) -> Feature:
        column, values = feature.column, feature.values.tolist()
        if column.kind != "nominal" or column.order or len(values) <= MANY_VALUES:
            return feature
        sets = [set(test.values) for test in self._tests if test.column == column.name]
        firsts: dict[tuple[bool, ...], str] = {}
        own = [firsts.setdefault(tuple(value in each for each in sets), value) for value in values]
        self._first[column.name] = dict(zip(values, own))
        kept, place = np.unique(np.array(own, dtype=object), return_inverse=True)
        codes = np.append(place, len(kept)).astype(feature.codes.dtype)
        return Feature(column, kept, codes[feature.codes])

    def spelt_out(self, test: Condition) -> Condition:
        if not (first := self._first.get(test.column)):
            return test
        named = set(test.values)
        return replace(test, values=tuple(value for value in first if first[value] in named))
