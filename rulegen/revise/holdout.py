"""Divide a table into the rows to learn from and the rows to keep back."""

from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from rulegen.db.urls import is_database
from rulegen.errors import note, option_error
from rulegen.formats.raw import RawTable
from rulegen.learner.algorithms import ALGORITHMS
from rulegen.model.recipe import HoldoutRecord, share_text
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, DatabaseOptions, LearnOptions, ReadOptions
from rulegen.options.checks import held_share, wants_no_holdout
from rulegen.revise.held_out_rows import HeldOutRows, choose_held_out
from rulegen.rulefile.options import write_options
from rulegen.scoring.inputs import read_for


@dataclass(frozen=True, eq=False)
class Division:
    """How a table is read, and divided into training rows and a holdout. It holds little memory."""

    reading: ReadOptions
    held_bits: bytes | None = None  # one bit for each row, where a share is held out
    record: HoldoutRecord | None = None  # of those rows
    other_table: RawTable | None = None  # a holdout that is a table of its own
    number: int = field(default_factory=count().__next__)  # unlike `id`, it never recurs

    @classmethod
    def holding_out(cls, rows: HeldOutRows, reading: ReadOptions) -> "Division":
        return cls(reading, np.packbits(rows.mask).tobytes(), rows.record)

    @classmethod
    def of(cls, rule_set: RuleSet, raw: RawTable, holdout: Any, reading: ReadOptions) -> "Division":
        """Divide a table for existing rules. `holdout` may be a share, a table, "0%" or None.

        A share holds out the same rows as it does in learning.
        """
        if wants_no_holdout(holdout):
            return cls(reading)
        if not (share := held_share(holdout)):
            return cls(reading, other_table=holdout_table(rule_set, holdout, reading))
        given = options_of(rule_set, raw)
        rows = choose_held_out(raw, share, ColumnOptions.of(given), LearnOptions.of(given), reading)
        _warn_if_all_were_seen(rule_set, raw)
        return cls.holding_out(rows, reading)

    def split(self, raw: RawTable) -> tuple[RawTable, RawTable | None]:
        """Return the training rows, and the holdout if there is one."""
        if self.held_bits is None:
            return raw, self.other_table
        bits = np.frombuffer(self.held_bits, dtype=np.uint8)
        is_held_out = np.unpackbits(bits, count=len(raw)).view(bool)
        return raw.keep(~is_held_out), raw.keep(is_held_out)

    def may_be_seen_by(self, rule_set: RuleSet) -> bool:
        """Check whether a share is held out that these rules may have been learned from."""
        was_changed = rule_set.history.changes or rule_set.history.edited_by_hand
        is_fresh_policy = rule_set.is_imported and not (rule_set.is_learned or was_changed)
        return self.record not in (None, rule_set.recipe.holdout) and not is_fresh_policy

    def recorded_in(self, rule_set: RuleSet) -> RuleSet:
        """Record the held-out rows in rules that are known not to have seen them."""
        if self.record is None or self.may_be_seen_by(rule_set):
            return rule_set
        return with_holdout_record(rule_set, self.record)

    def after_change(self, old: RuleSet, new: RuleSet) -> RuleSet:
        """Drop the record of a holdout if the rules were changed on rows that may include it."""
        if old.recipe.holdout in (None, self.record) or new.fingerprint == old.fingerprint:
            return new
        assert old.recipe.holdout
        recipe = new.recipe.with_provenance(holdout_share=old.recipe.holdout.share)
        return replace(new, recipe=replace(recipe, holdout=None))


def with_holdout_record(rule_set: RuleSet, record: HoldoutRecord | None) -> RuleSet:
    if rule_set.recipe.holdout == record:
        return rule_set
    return replace(rule_set, recipe=replace(rule_set.recipe, holdout=record))


def recorded_share(rule_set: RuleSet) -> str | None:
    """Return the share that was held out when these rules were made, as in "25%"."""
    record = rule_set.recipe.holdout
    return share_text(record.share) if record else None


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


def _warn_if_all_were_seen(rule_set: RuleSet, raw: RawTable) -> None:
    whole = rule_set.whole
    if whole and whole.volume == len(raw) and not rule_set.counts.recounted:
        note(
            f"These rules were learned from as many rows as {raw.name} has. If they were learned"
            " from that table, the holdout is not new to them, and its score is too optimistic."
        )


def holdout_table(rule_set: RuleSet, holdout: Any, reading: ReadOptions) -> RawTable:
    """Read a holdout that is a table of its own."""
    if is_database(holdout, DatabaseOptions()):
        raise option_error("holdout", "give a file, a frame or a share here, not a database.")
    return read_for(rule_set, holdout, replace(reading, rows=None))
