"""The workbench's table, divided into training rows and a holdout."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulegen.errors import RulegenError, holding_notes, note
from rulegen.formats.raw import Array, RawTable
from rulegen.learner.counting import counted
from rulegen.learner.data.cached_histograms import CachedHistograms
from rulegen.learner.induction import Learner
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.revise.kept import KeptTable
from rulegen.revise.recount import with_new_classes
from rulegen.revise.rows import in_memory, learn_options, present


@dataclass(frozen=True, eq=False)
class Division:
    """How the table is read and divided. Learning makes one, and the edits after it share it."""

    reading: ReadOptions
    held_bits: bytes | None = None  # one bit for each row, where a share is kept back
    other_table: RawTable | None = None  # a holdout that is a table of its own

    @classmethod
    def keeping_back(cls, is_held_out: Array, reading: ReadOptions) -> "Division":
        return cls(reading, np.packbits(is_held_out).tobytes())


class Tables(NamedTuple):
    """The rows of one division, with all that has been read from them and counted on them."""

    division: Division
    training: KeptTable
    holdout: KeptTable | None

    @classmethod
    def of(cls, raw: RawTable, division: Division) -> "Tables":
        if division.held_bits is None:
            other = division.other_table
            return cls(division, KeptTable.of(raw), None if other is None else KeptTable.of(other))
        bits = np.frombuffer(division.held_bits, dtype=np.uint8)
        is_held_out = np.unpackbits(bits, count=len(raw)).view(bool)
        training, holdout = raw.keep(~is_held_out), raw.keep(is_held_out)
        return cls(division, KeptTable.of(training), KeptTable.of(holdout))

    def prepare(self, rule_set: RuleSet) -> None:
        """Encode the rules' columns and count the rules now, so that the first action is quick."""
        reading, training = self.division.reading, self.training
        with suppress(RulegenError):  # the action that needs the faulty column reports it
            columns = present(rule_set, training.names, training.name)
            rows = in_memory(rule_set, training, reading, columns, needs_outcomes=False)
            counted(rule_set, rows.dataset, audit=True)
            if rule_set.tree and rule_set.whole and rule_set.whole.rows:
                source = Learner(rows.dataset, learn_options(rule_set)).source
                assert isinstance(source, CachedHistograms)
                source.prepare()
            if self.holdout is not None:
                with holding_notes():
                    in_memory(rule_set, self.holdout, reading, columns, needs_outcomes=False)

    def on_holdout(self, rule_set: RuleSet) -> tuple[RuleSet | None, Sample | None]:
        """Count the rules on the holdout, or note why that cannot be done."""
        if self.holdout is None:
            return None, None
        try:
            with holding_notes():  # they would repeat those on the training rows
                reading, columns = self.division.reading, rule_set.used
                rows = in_memory(rule_set, self.holdout, reading, columns, needs_outcomes=False)
                rule_set = counted(with_new_classes(rule_set, rows), rows.dataset, audit=True)
        except RulegenError as error:
            note(f"The holdout cannot be scored. {error}")
            return None, None
        answers = (rule.then for rule in rule_set.all_rules)
        return rule_set, Sample(rows.outcome, list(zip(answers, rows.dataset.tally(rule_set))))
