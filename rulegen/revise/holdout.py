"""Divide a table into the rows to learn from and the rows to keep back."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulegen.db.urls import is_database
from rulegen.errors import holding_notes, note, option_error
from rulegen.formats.raw import Array, RawTable
from rulegen.learner.algorithms import ALGORITHMS, find_algorithm
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.screening.groups import with_groups
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, DatabaseOptions, LearnOptions, ReadOptions
from rulegen.options.checks import held_share
from rulegen.rulefile.options import write_options
from rulegen.scoring.inputs import read_for
from rulegen.table import partition


class KeptBack(NamedTuple):
    rows: Array  # for each row of the table, whether it is held out
    groups: dict[int, int]  # the group of each line, if the rows come in groups


def kept_back(
    raw: RawTable, share: float, columns: ColumnOptions, options: LearnOptions, reading: ReadOptions
) -> KeptBack:
    """Choose this share of the rows: the latest, or whole groups, or else some of each class."""
    with holding_notes():  # they are given when the training rows are read
        table = find_algorithm(options.algorithm).table(raw, columns, reading, options)
        screened = with_groups(MemoryDataset(table), discount=False)
    assert isinstance(screened, MemoryDataset)
    keys = screened.table.keys  # screening may have found a group
    table = replace(table, keys=keys)
    groups = dict(zip(keys["line"].tolist(), keys["group"].tolist())) if "group" in keys else {}
    lines = table.keys["line"][partition.held_out(table, share)]
    lines = np.append(lines, partition.unlabelled_held_out(table.all_rows, lines, share))
    return KeptBack(np.isin(raw.lines, lines), groups)


def options_of(rule_set: RuleSet, raw: RawTable) -> dict[str, Any]:
    """Return the keywords of `learn` that read this table as the rules' training table was read."""
    given = write_options(rule_set) | {"target": rule_set.outcome.target}
    given["outcome"] = "classes" if rule_set.outcome.classes else "quantity"
    # The rule file records these even where they were not given, and then they could not be.
    implied = {"dialect", "cutoff", *raw.roles}
    if given.keys() & {"budget", "precision", "value", "bands"}:
        implied |= {"algorithm", "simplify", "min_gain", "cost"}
    if rule_set.recipe.algorithm not in ALGORITHMS:
        implied.add("algorithm")
    elif ALGORITHMS[rule_set.recipe.algorithm].textbook:
        implied.add("order")
    return {name: value for name, value in given.items() if name not in implied}


def kept_back_for(rule_set: RuleSet, raw: RawTable, share: float, reading: ReadOptions) -> Array:
    """Mark the rows that learning these rules with this holdout kept back, or would have."""
    whole = rule_set.whole
    if whole and whole.volume == len(raw) and not rule_set.counts.recounted:
        note(
            f"These rules were learned from as many rows as {raw.name} has. If they have seen it"
            " all, the holdout is not new to them, and its score is too good."
        )
    given = options_of(rule_set, raw)
    return kept_back(raw, share, ColumnOptions.of(given), LearnOptions.of(given), reading).rows


def is_none(holdout: Any) -> bool:
    """Check whether `holdout` asks for no holdout, as None and "0%" do."""
    return holdout is None or (
        isinstance(holdout, str | int | float) and str(holdout).strip() in ("0", "0.0", "0%")
    )


def holdout_table(rule_set: RuleSet, holdout: Any, reading: ReadOptions) -> RawTable:
    """Read a holdout that is a table of its own."""
    if is_database(holdout, DatabaseOptions()):
        raise option_error("holdout", "give a file, a frame or a share here, not a database.")
    return read_for(rule_set, holdout, replace(reading, rows=None))


def training_and_holdout(
    rule_set: RuleSet, raw: RawTable, holdout: Any, reading: ReadOptions
) -> tuple[RawTable, RawTable | None]:
    """Return the training rows and the holdout, which may be a share, a table, "0%" or None.

    A share keeps back the same rows as it does in learning.
    """
    if is_none(holdout):
        return raw, None
    if not (share := held_share(holdout)):
        return raw, holdout_table(rule_set, holdout, reading)
    is_held_out = kept_back_for(rule_set, raw, share, reading)
    return raw.keep(~is_held_out), raw.keep(is_held_out)
