"""From any source to learned rules: read the table, keep back a holdout, screen, and learn."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from rulegen.check import observation
from rulegen.check.estimate import estimate, on_holdout
from rulegen.check.opening import with_policy
from rulegen.db.urls import is_database
from rulegen.emit.expected import advice, cautions
from rulegen.errors import RulegenError, note_score, progress
from rulegen.formats import sources
from rulegen.formats.raw import RawTable, release_arrow_memory
from rulegen.interface import option_name
from rulegen.learner import induction
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.counting import counted
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.learner.screening.totals import point_out_total
from rulegen.learner.warnings import point_out_ids_and_people, warn_of_rules
from rulegen.model.columns.column import Label
from rulegen.model.expected import Expected
from rulegen.model.outcomes.base import Sample
from rulegen.model.recipe import Provenance, StartingRules
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import on_unknown, typed_answer
from rulegen.options import (
    ColumnOptions,
    DatabaseOptions,
    EmitOptions,
    EstimateOptions,
    LearnOptions,
    ReadOptions,
    recipe_of,
)
from rulegen.options.checks import held_share, wants_no_holdout
from rulegen.options.command_line import in_effect
from rulegen.revise.held_out_rows import HeldOutRows, choose_held_out
from rulegen.revise.holdout import Division, with_holdout_record
from rulegen.scoring.inputs import read_for
from rulegen.table.account import accounting_for


@dataclass(frozen=True)
class Learning:
    """One request to learn. Its options are checked before any time is spent on reading."""

    columns: ColumnOptions
    options: LearnOptions
    reading: ReadOptions
    database: DatabaseOptions
    holdout: Any
    on_unknown: Label | None
    wants_estimate: bool
    provenance: Provenance

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """`given` has the keywords of `rulegen.learn`."""
        columns, reading = ColumnOptions.of(given), ReadOptions.of(given)
        options, database = LearnOptions.of(given), DatabaseOptions.of(given)
        options = with_policy(find_algorithm(options.algorithm).settled(options))
        holdout, unknown = given.get("holdout"), given.get("on_unknown")
        holdout = None if wants_no_holdout(holdout) else holdout
        wants_estimate = not EstimateOptions.of(given).no_estimate
        provenance = Provenance(reading=tuple(in_effect(reading.given).items()))
        if start := options.start_from:
            source = given["start_from"]
            file = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
            provenance = provenance._replace(start_from=StartingRules(file, start.fingerprint))
            # The new rules need guards too, if the starting rules refer unknown values.
            unknown = start.unknown if unknown is None else unknown
        return cls(
            columns, options, reading, database, holdout, unknown, wants_estimate, provenance
        )

    def run(self, source: Any) -> tuple[RuleSet, Sample | None]:
        """The rules, and what they made of any holdout."""
        share, in_database = held_share(self.holdout), is_database(source, self.database)
        if share and in_database:
            raise RulegenError(
                f"{option_name('holdout')} keeps back a share, such as 25%, of a file or a frame.",
                "holdout",
            )
        if in_database:
            return self._in_database(source)
        progress("reading")
        return self.from_table(sources.read(source, self.reading))

    def held_out_rows(self, raw: RawTable) -> HeldOutRows | None:
        """Choose the rows to hold out, if the holdout is a share."""
        if not (share := held_share(self.holdout)):
            return None
        return choose_held_out(raw, share, self.columns, self.options, self.reading)

    def from_table(
        self, raw: RawTable, chosen: HeldOutRows | None = None
    ) -> tuple[RuleSet, Sample | None]:
        """Learn from a table in memory. Pass `chosen` if the held-out rows are known already."""
        file_roles = tuple(raw.roles)
        held_out, rows = None, len(raw)
        if chosen := chosen or self.held_out_rows(raw):
            raw, held_out = raw.keep(~chosen.mask), raw.keep(chosen.mask)
        algorithm = find_algorithm(self.options.algorithm)
        with accounting_for(raw.name, raw.names, rows):
            table = algorithm.table(raw, self.columns, self.reading, self.options)
            del raw
            release_arrow_memory(len(table))
            dataset = induction.screen(MemoryDataset(table), self.options)
        rule_set, unseen = self._learn(dataset)
        rule_set = replace(rule_set, recipe=rule_set.recipe.with_provenance(file_roles=file_roles))
        if not (chosen and held_out):
            return rule_set, unseen
        start, division = self.options.start_from, Division.holding_out(chosen, self.reading)
        may_be_seen = bool(start and division.may_be_seen_by(start))
        if may_be_seen:
            recipe = rule_set.recipe.with_provenance(holdout_share=chosen.record.share)
            rule_set = replace(rule_set, recipe=recipe)
        else:
            rule_set = with_holdout_record(rule_set, chosen.record)
        unseen = observation.held_out(rule_set, held_out, self.reading, may_be_seen)
        if unseen and self.wants_estimate:
            expected = on_holdout(rule_set, held_out, self.reading, chosen.groups)
            rule_set = _expecting(rule_set, expected)
        return rule_set, unseen

    def _in_database(self, source: Any) -> tuple[RuleSet, Sample | None]:
        from rulegen.db.survey import survey
        from rulegen.db.table import open_table

        with open_table(source, self.database) as stored:
            with accounting_for(stored.name, list(stored.types)):
                surveyed = survey(stored, self.columns, self.reading, self.options)
                dataset = induction.screen(surveyed, self.options)
            return self._learn(dataset)

    def _learn(self, dataset: Dataset) -> tuple[RuleSet, Sample | None]:
        """Learn from a screened dataset, and score the rules on any holdout table."""
        rule_set = induction.learn(dataset, self.options)
        if rule_set.tree and dataset.has_unlabelled:  # growing saw only the rows with an outcome
            rule_set = counted(rule_set, dataset)
        dataset.confirm(rule_set)
        warn_of_rules(rule_set, dataset.profiles, self.options)
        if find_algorithm(self.options.algorithm).textbook:
            point_out_ids_and_people(dataset, rule_set)
        point_out_total(dataset, rule_set)
        recipe = replace(recipe_of(self.options, self.columns), provenance=self.provenance)
        rule_set = replace(rule_set, recipe=recipe)
        learned = rule_set
        if self.on_unknown is not None:
            answer = typed_answer(self.on_unknown, rule_set.outcome, "on_unknown")
            rule_set = on_unknown(rule_set, answer)
        if held_share(self.holdout):
            return rule_set, None
        unseen, expected = (None, None) if self.holdout is None else self._on_table(rule_set)
        if self.wants_estimate:
            expected = expected or estimate(learned, dataset, self.options)
            rule_set = _expecting(rule_set, expected)
        return rule_set, unseen

    def _on_table(self, rule_set: RuleSet) -> tuple[Sample | None, Expected | None]:
        """Count the rules on the holdout table, and score them if its rows allow that."""
        holdout, reading, expected = self.holdout, replace(self.reading, rows=None), None
        if not is_database(holdout, DatabaseOptions()):
            holdout = read_for(rule_set, holdout, reading)
            with suppress(
                RulegenError
            ):  # without a target it is still counted; that reports errors
                expected = on_holdout(rule_set, holdout, reading)
        scored = observation.with_holdout(rule_set, EmitOptions(holdout=holdout), reading)
        return scored.unseen, expected


def _expecting(rule_set: RuleSet, expected: Expected | None) -> RuleSet:
    """Record the expected score, and warn if it is poor."""
    if expected and (sentences := cautions(expected)):
        note_score(" ".join(["Warning:", *sentences, advice(expected)]).rstrip())
    return replace(rule_set, expected=expected)
