"""Narrow a wide table to the columns that came close to being chosen for a tree.

A fold shares most of the table's rows, so the column that it would choose among all is nearly
always one of these. It then grows the same tree from the shortlist, in a fraction of the time.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.data.histograms import HistogramSource
from rulegen.table.features import Table

WIDE = 500  # columns. A narrower table gets no shortlist.
RIVALS = 15  # columns that are kept for each split


@dataclass(frozen=True)
class Shortlist(MemoryDataset):
    """Some of a table's columns. Growing is penalised as if it still chose among them all."""

    omitted_columns: int = 0

    def only(self, names: Sequence[str]) -> MemoryDataset:
        return replace(self, table=super().only(names).table)

    def source(self, binned: bool) -> HistogramSource:
        source = super().source(binned)
        source.objective.omitted_columns = self.omitted_columns
        return source


def shortlisted(table: Table, chosen: Set[str]) -> Shortlist:
    """Omit the inputs other than the chosen ones and those that they are derived from."""
    sources = {source for name in chosen for source in table.feature[name].column.sources}
    inputs = {name for name, feature in table.feature.items() if feature.column.use == "input"}
    omitted = inputs - chosen - sources
    names = [name for name in table.feature if name not in omitted]
    return Shortlist(MemoryDataset(table).only(names).table, len(omitted))
