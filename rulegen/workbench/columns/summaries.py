"""What each column of the table holds in the training rows, and how it was read."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from rulegen.errors import RulegenError, holding_notes
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.model.columns.column import Column, Kind, Value
from rulegen.options import ColumnOptions
from rulegen.table.amounts import number_feature
from rulegen.table.features import Feature
from rulegen.table.reading import features
from rulegen.table.selection import ColumnSelection, markers_by_column, markers_of
from rulegen.table.training import label_feature
from rulegen.workbench.steps import Step
from rulegen.workbench.workspace import Workspace

EXAMPLES = 6
MOST_CLASSES = 200  # that are offered as the positive one


@dataclass(frozen=True)
class ColumnSummary:
    column: Column
    blanks: int
    distinct: int
    examples: tuple[Value, ...]  # its lowest and highest value, or its commonest categories

    @classmethod
    def of(cls, feature: Feature) -> "ColumnSummary":
        counts = np.bincount(feature.codes, minlength=len(feature.values) + 1)
        present = np.flatnonzero(counts[:-1])
        if feature.column.is_ordered and len(present) > 1:
            shown = present[[0, -1]]
        else:
            shown = present[np.argsort(-counts[present], kind="stable")[:EXAMPLES]]
        examples = tuple(feature.values[shown].tolist())
        return cls(feature.column, int(counts[-1]), len(present), examples)


# A column that cannot be read has the error in place of its summary.
Summaries = dict[str, ColumnSummary | str]
# By the step that learned or opened the rules. The edits after it read the columns as it did.
_cached: WeakKeyDictionary[Step, Summaries] = WeakKeyDictionary()


def column_summaries(
    workspace: Workspace, options: Mapping[str, Any], kinds: dict[str, Kind]
) -> Summaries:
    """Summarise the table's columns and the derived ones. `kinds` are those that options state."""
    summaries = _cached.setdefault(workspace.steps[workspace.last_start], {})
    with holding_notes():  # they were given when the rules were learned
        for feature in _features_of_rules(workspace, summaries):
            summaries[feature.column.name] = ColumnSummary.of(feature)
        missing = markers_by_column(ColumnOptions.of(options).missing, workspace.raw.names)
        for name in workspace.raw.cells.keys() - summaries.keys():
            try:
                feature = _read(workspace, name, markers_of(name, missing), kinds)
                summaries[name] = ColumnSummary.of(feature)
            except RulegenError as error:
                summaries[name] = str(error)
    return summaries


def _features_of_rules(workspace: Workspace, known: Summaries) -> Iterator[Feature]:
    """Yield the columns that the rule set describes and `known` lacks, read as it reads them."""
    rule_set, cells = workspace.current.rule_set, workspace.raw.cells
    names = [
        column.name
        for column in rule_set.columns
        if column.name not in known and all(source in cells for source in column.sources)
    ]
    if not names:
        return
    # Opened rules may describe an unused column that this table writes in another way.
    with suppress(RulegenError):
        _, rows, _ = workspace.rows_for(rule_set, names)
        assert isinstance(rows.dataset, MemoryDataset)
        yield from (rows.dataset.table.all_rows.feature[name] for name in names)


def _read(
    workspace: Workspace, name: str, markers: tuple[str, ...], kinds: dict[str, Kind]
) -> Feature:
    """Read a column that the rule set does not describe, such as the target or an ignored one."""
    outcome, raw = workspace.current.rule_set.outcome, workspace.tables.training
    reading = workspace.current.division.reading
    if name != outcome.target:
        alone = ColumnSelection(
            outcome.target, features=[name], kinds=kinds, missing={name: markers}
        )
        return features(raw, alone, reading)[0]
    if outcome.classes:
        return label_feature(raw, name, markers, kinds.get(name))
    return number_feature(raw, name, markers, reading)


def class_labels(workspace: Workspace, name: str, options: Mapping[str, Any]) -> list[Value]:
    """Return the classes that a column would have as the target, or none if it has too many."""
    raw = workspace.raw
    name = raw.find(name)
    missing = markers_by_column(ColumnOptions.of(options).missing, raw.names)
    with holding_notes(), suppress(RulegenError):
        labels = label_feature(raw, name, markers_of(name, missing), None).values
        if len(labels) <= MOST_CLASSES:
            return list(labels.tolist())
    return []
