"""Choose the rows to hold out, so that models with different inputs are scored on the same ones."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.errors import RulegenError, holding_notes
from rulegen.formats.raw import Array, RawTable
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.screening.groups import with_groups
from rulegen.model.columns.column import Kind
from rulegen.model.recipe import HoldoutRecord
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table import partition
from rulegen.table.features import Table
from rulegen.table.reading import features
from rulegen.table.selection import ColumnSelection, choose
from rulegen.table.training import stated_outcome, training_table


class HeldOutRows(NamedTuple):
    mask: Array  # for each row of the table, whether it is held out
    groups: dict[int, int]  # the group of each line, if the rows come in groups
    record: HoldoutRecord


def choose_held_out(
    raw: RawTable, share: float, columns: ColumnOptions, options: LearnOptions, reading: ReadOptions
) -> HeldOutRows:
    """Choose this share of the rows: the latest, or whole groups, or else some of each class."""
    share = round(share, 12)  # so that 0.07 and 7% are the same number
    with holding_notes():  # they are given when the training rows are read
        table = _with_every_column(raw, columns, options, reading)
        screened = with_groups(MemoryDataset(table), discount=False)
    assert isinstance(screened, MemoryDataset)
    keys = screened.table.keys  # screening may have found a group
    table = replace(table, keys=keys)
    groups = dict(zip(keys["line"].tolist(), keys["group"].tolist())) if "group" in keys else {}
    lines = table.keys["line"][partition.held_out(table, share)]
    lines = np.append(lines, partition.unlabelled_held_out(table.all_rows, lines, share))
    record = HoldoutRecord(share, _digest(table.all_rows, lines))
    return HeldOutRows(np.isin(raw.lines, lines), groups, record)


def _digest(table: Table, lines: Array) -> str:
    hashes = np.sort(table.row_hashes()[np.isin(table.keys["line"], lines)])
    return hashlib.sha256(hashes.astype("<u8").tobytes()).hexdigest()[:16]


def _with_every_column(
    raw: RawTable, columns: ColumnOptions, options: LearnOptions, reading: ReadOptions
) -> Table:
    """Read the table as if no option chose the inputs, stated their kinds or shaped the rules."""
    chosen = choose(columns, options, raw.names, raw.name)
    group, time = chosen.keys.get("group"), chosen.keys.get("time")
    plain_columns = ColumnOptions(chosen.target, missing=columns.missing, group=group, time=time)
    # Cells that are stored as text are labels, even if they look like numbers.
    has_labels = raw.typed and raw.cells[chosen.target].type == "string"
    outcome = stated_outcome(chosen, options) or ("classes" if has_labels else None)
    plain_options = LearnOptions.of({"outcome": outcome, **chosen.roles})
    # The kinds that a file declares are dropped too, as another format would not have them.
    # Those of the target and the time stay, because they say what these mean.
    stated = raw.declared | chosen.kinds
    declared = {name: kind for name, kind in stated.items() if name in (chosen.target, time)}
    orders = {name: order for name, order in raw.orders.items() if name == time}
    plain = replace(raw, typed=False, declared=declared, orders=orders)

    def as_requested() -> Table:
        return find_algorithm(options.algorithm).table(raw, columns, reading, options)

    if columns.numeric:
        as_requested()  # to refuse a cell that is not a number, even in a row that is held out
    with suppress(RulegenError):
        return training_table(plain, plain_columns, reading, plain_options)
    requested = as_requested()  # which reports the fault, unless the options avoid it
    as_text: dict[str, Kind] = {
        name: "nominal" for name in raw.cells if not _is_readable(plain, chosen, name, reading)
    }
    plain = replace(plain, declared=as_text | declared)
    with suppress(RulegenError):
        return training_table(plain, plain_columns, reading, plain_options)
    return requested


def _is_readable(raw: RawTable, chosen: ColumnSelection, name: str, reading: ReadOptions) -> bool:
    """Check whether a column can be read as the kind that its cells suggest."""
    try:
        features(raw, ColumnSelection("", features=[name], missing=chosen.missing), reading)
    except RulegenError:
        return False
    return True
