"""The workbench's table, divided into training rows and a holdout."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from rulegen.errors import RulegenError, holding_notes, note
from rulegen.formats.raw import RawTable, release_arrow_memory
from rulegen.learner.counting import counted
from rulegen.learner.data.cached_histograms import CachedHistograms
from rulegen.learner.induction import Learner
from rulegen.model.columns.column import Column, matching
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, LearnOptions
from rulegen.revise.cached_table import CachedTable
from rulegen.revise.holdout import Division
from rulegen.revise.recount import with_new_classes
from rulegen.revise.rows import NewRows, in_memory, learn_options, present, with_columns_of
from rulegen.table.selection import choose


class Tables(NamedTuple):
    """The rows of one division, with all that has been read from them and counted on them."""

    division: Division
    training: CachedTable
    holdout: CachedTable | None

    @classmethod
    def of(cls, raw: RawTable, division: Division) -> "Tables":
        training, holdout = division.split(raw)
        cached_holdout = None if holdout is None else CachedTable.of(holdout)
        return cls(division, CachedTable.of(training), cached_holdout)

    def with_usable_columns(self, rule_set: RuleSet) -> RuleSet:
        """Add the table's columns that the rules were not learned on, unless they were ignored."""
        recipe, training = rule_set.recipe, self.training
        try:
            with holding_notes():  # they are given when a rule first tests the column
                given = ColumnOptions(
                    rule_set.outcome.target, (), recipe.ignore, derive=recipe.derive
                )
                usable = choose(given, LearnOptions(), training.names, training.name).features
                wider = with_columns_of(rule_set, training, self.division.reading, usable)
        except RulegenError:  # the options were for another table, or a column cannot be read
            return rule_set
        if wider is rule_set:
            return rule_set
        columns = (c for c in wider.columns if c.name in rule_set.column or c.name in usable)
        return replace(rule_set, columns=tuple(columns))

    def prepare(self, rule_set: RuleSet) -> None:
        """Encode the columns and count the rules now, so that the first action is quick."""
        rule_set = self.with_usable_columns(rule_set)
        with suppress(RulegenError):  # the action that needs a faulty column reports it
            columns = present(rule_set, self.training.names, self.training.name)
            rows = self.training_rows(rule_set, columns)
            counted(rule_set, rows.dataset, audit=True)
            if rule_set.tree and rule_set.whole and rule_set.whole.rows:
                source = Learner(rows.dataset, learn_options(rule_set)).source
                assert isinstance(source, CachedHistograms)
                source.prepare()
            self.holdout_rows(rule_set, columns)
        release_arrow_memory(len(self.training))

    def training_rows(self, rule_set: RuleSet, columns: Sequence[Column]) -> NewRows:
        return in_memory(
            rule_set, self.training, self.division.reading, columns, needs_outcomes=False
        )

    def holdout_rows(self, rule_set: RuleSet, columns: Sequence[Column]) -> NewRows | None:
        """Return the holdout with those of these columns that it has, if it can be read."""
        if self.holdout is None:
            return None
        names, reading = self.holdout.names, self.division.reading
        columns = [c for c in columns if all(matching(source, names) for source in c.sources)]
        with holding_notes(), suppress(RulegenError):
            return in_memory(rule_set, self.holdout, reading, columns, needs_outcomes=False)
        return None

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
        answered = list(zip(answers, rows.dataset.tally(rule_set)))
        return rule_set, Sample(rows.outcome, answered, self.division.may_be_seen_by(rule_set))
