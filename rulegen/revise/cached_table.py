"""A table that stays in memory while its rules are edited, so each column is encoded only once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

import numpy as np

from rulegen.errors import holding_notes, note
from rulegen.formats.raw import RawTable
from rulegen.learner.data.cached import CachedDataset, CachedRows
from rulegen.learner.data.recent import Recent
from rulegen.model.columns.column import Column
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.scoring.inputs import saved_features, saved_response
from rulegen.table.features import Feature
from rulegen.table.response import Response

Result = TypeVar("Result")


def definition(column: Column, rule_set: RuleSet) -> Hashable:
    """Return what decides a column's values, without what edits only record about it."""
    sources = rule_set.sources_of([column]) if column.formula else [column]
    read = ((c.name, c.kind, c.with_spelling(unclean=()).spelling, c.order) for c in sources)
    return column.formula, *read


class EncodedRows:
    """The rows that count for one outcome, with each column that has been asked for."""

    def __init__(self, raw: RawTable, response: Response, reading: ReadOptions) -> None:
        self._raw, self.response, self._reading = raw, response, reading
        self._start_with({}, {})

    def _start_with(self, features: dict[str, Feature], definitions: dict[str, Hashable]) -> None:
        self._features, self._definitions = features, definitions
        self._rows = CachedRows(self.response, {"line": self._raw.lines}, features.__getitem__)

    def share_columns_of(self, other: "EncodedRows") -> None:
        if self._reading == other._reading and np.array_equal(self._raw.lines, other._raw.lines):
            self._start_with(dict(other._features), dict(other._definitions))

    def dataset(self, rule_set: RuleSet, columns: Sequence[Column]) -> CachedDataset:
        wanted = {column.name: definition(column, rule_set) for column in columns}
        if new := [c for c in columns if self._definitions.get(c.name) != wanted[c.name]]:
            read = saved_features(self._raw, rule_set, self._reading, new)
            if any(column.name in self._features for column in new):  # so its counts are void
                self._start_with(dict(self._features), dict(self._definitions))
            self._features.update((column.name, read[column.name]) for column in new)
            self._definitions.update(wanted)
        as_read = [replace(self._features[c.name].column, use=c.use, seen=c.seen) for c in columns]
        return self._rows.dataset(as_read, rule_set.constraints)


@dataclass(frozen=True)
class CachedTable(RawTable):
    """It remembers what is read from it and counted on it. One thread may use it at a time.

    A table that is made from it, as by `keep`, starts with no memory.
    """

    _outcomes: list[tuple[Any, EncodedRows]] = field(init=False, default_factory=list)
    _results: Recent[Any] = field(init=False, default_factory=lambda: Recent(200))

    @classmethod
    def of(cls, raw: RawTable) -> "CachedTable":
        return cls(**{each.name: getattr(raw, each.name) for each in fields(RawTable)})

    def encoded(self, rule_set: RuleSet, target: str | None, reading: ReadOptions) -> EncodedRows:
        """Return the rows for these rules' outcome. The previous outcome stays cached too."""
        key = rule_set.outcome, rule_set.recipe, target, reading
        rows = next((rows for known, rows in self._outcomes if known == key), None)
        if rows is None:
            rows = EncodedRows(*saved_response(self, rule_set, target, reading), reading)
            if self._outcomes:
                rows.share_columns_of(self._outcomes[-1][1])
            self._outcomes[:] = [*self._outcomes[-1:], (key, rows)]
        return rows


def remembered(raw: RawTable, key: Hashable, read: Callable[[], Result]) -> Result:
    """Read something from a table, only once if the table caches. Its notes are given each time."""
    if not isinstance(raw, CachedTable):
        return read()

    def read_with_notes() -> tuple[Result, Any]:
        with holding_notes() as notes:
            return read(), notes

    result: Result
    result, notes = raw._results.get(key, read_with_notes)
    for line in notes:
        note(*line)
    return result
