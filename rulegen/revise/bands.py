"""Refresh bands: learn them again from the present rules, if a limit or the rows demand it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from rulegen.db.dataset import SAMPLE
from rulegen.emit.task_wording import describe_breach
from rulegen.errors import RulegenError
from rulegen.learner.bands.choice import fill_bands
from rulegen.learner.counting import counted
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.learner.induction import whole_numbers
from rulegen.learner.seen import with_seen
from rulegen.model.analysis.directions import new_reversal
from rulegen.model.history.log import Reason
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import BandTask
from rulegen.model.unknown import with_current_guards
from rulegen.revise.decisions import Decisions
from rulegen.revise.drift import DriftCheck
from rulegen.revise.lists import is_pinned
from rulegen.revise.record import Record
from rulegen.revise.rows import NewRows, learn_options
from rulegen.table.partition import possible_fold_rows

FOLDS = 3


def refresh_bands(now: RuleSet, rows: NewRows, drift: DriftCheck, record: Record) -> RuleSet:
    """`now` is counted on these rows, which have drifted or break one of its limits."""
    refresh, breaches = BandRefresh(now, rows), now.breaches()
    new = refresh.rival()
    if breaches and not new:
        raise RulegenError(
            f"On {rows.source}: {describe_breach(breaches[0])} The refresh found no rules that"
            " meet the bands and keep the earlier edits. Use edit to change the rules that were"
            " set by hand, or learn again."
        )
    if new and (breaches or refresh.is_outdone(new)):
        return record.step(new, Reason.LIMIT if breaches else Reason.OUTDONE)
    return now


class BandRefresh:
    def __init__(self, now: RuleSet, rows: NewRows) -> None:
        assert isinstance(now.task, BandTask)
        self.now, self.dataset, self.task = now, rows.dataset, now.task
        self.decisions = Decisions(now, whole_numbers(rows.dataset))
        # A rule of a lower band relies on those above it to take the worse rows, so they stay too.
        places = [place for place, rule in enumerate(now.rules, 1) if is_pinned(rule, now)]
        last = max(places, default=0)
        self.pinned, self.free = now.rules[:last], now.rules[last:]

    def _filled(self, start: RuleSet, top: Sequence[Rule], dataset: Dataset) -> RuleSet:
        draft = start.draft(DecisionList(tuple(top), start.fallbacks))
        return fill_bands(draft, dataset, learn_options(self.now), self.free)

    def rival(self) -> RuleSet | None:
        """Return the bands as these rows give them, unless that breaks a limit or an edit."""
        now = self.now
        return None if now.history.locks_answer(now.fallbacks[-1]) else self._below(self.pinned)

    def _below(self, pinned: Sequence[Rule]) -> RuleSet | None:
        """Learn the bands again below these rules."""
        try:
            filled = self._filled(self.now, pinned, self.dataset)
            new = self.decisions.upheld(filled)
            # Rules that uphold an edit take rows from the bands, which are then filled again.
            if upholding := len(new.rules) - len(filled.rules):
                top = new.rules[: len(pinned) + upholding]
                new = self.decisions.upheld(self._filled(new, top, self.dataset))
        except RulegenError:  # no rules meet the shares
            return None
        new = counted(with_current_guards(with_seen(new, self.dataset, new.used)), self.dataset)
        if not (new.breaches() or new_reversal(self.now, new)):
            return new
        # The rows of a dropped guard go to other bands, so these are filled again without it.
        kept = {rule.id for rule in new.rules}
        needed = [rule for rule in pinned if rule.role is not Role.GUARD or rule.id in kept]
        return self._below(needed) if len(needed) < len(pinned) else None

    def is_outdone(self, rival: RuleSet) -> bool:
        """Whether new rules gain a standard error, on rows that they were not learned from."""
        gains = [gain for new, test in self._trials(rival) for gain in self._gains(new, test)]
        return sum(gain for gain, _ in gains) > math.sqrt(sum(variance for _, variance in gains))

    def _trials(self, rival: RuleSet) -> Iterator[tuple[RuleSet, Dataset]]:
        """Yield each fold's rules and its test rows. A very large table needs no folds."""
        if rival.whole and rival.whole.rows > SAMPLE:
            yield rival, self.dataset
            return
        table = self.dataset.sample()
        top = [rule for rule in rival.rules if rule in self.pinned or is_pinned(rule, rival)]
        # The folds hold only rows with an outcome, so they aim at the bands' shares of those.
        task = self.task.for_labelled_rows(rival.outcome, rival.answered or ())
        start = replace(rival, constraints=replace(rival.constraints, bands=task))
        for training, test in possible_fold_rows(table, FOLDS):
            with suppress(RulegenError):  # a fold may have too few cases to learn from
                new = self._filled(start, top, MemoryDataset(table.take(training)))
                yield new, MemoryDataset(table.take(test))

    def _edge_rates(self) -> list[float]:
        """Return, for each two neighbouring bands, the rate at which a row fits either as well."""
        if not self.task.by_share:
            return [band.rate or 0.0 for band in self.task.bands[:-1]]
        by_band = self.task.by_band(self.now.answered or ()).values()
        rates = [self.now.outcome.level(rows) for rows in by_band if rows.rows]
        edges = [(higher + lower) / 2 for higher, lower in pairwise(rates)]
        # Where a band has no outcomes, as declined rows may not, the nearest edge stands in.
        return [(edges or rates)[0]] * (len(by_band) - 1 - len(edges)) + edges

    def _gains(self, new: RuleSet, test: Dataset) -> Iterator[tuple[float, float]]:
        """Yield the gain, and its variance, of each group of rows that goes to another band.

        Rows that move up over an edge gain their cases, less those expected at the edge's rate.
        """
        old, names, edges = self.now, self.task.names, self._edge_rates()
        for (j, k), rows in test.flows(old, new).items():
            was, now = old.all_rules[j].then, new.all_rules[k].then
            if not (rows.rows and was in names and now in names):
                continue
            source, target = names.index(str(was)), names.index(str(now))
            crossed = edges[min(source, target) : max(source, target)]
            size, rate = float(old.outcome.size(rows)), old.outcome.level(rows)
            gain = size * sum(rate - edge for edge in crossed)
            spread = sum(math.sqrt(edge * (1 - edge)) for edge in crossed)
            variance = (size * spread) ** 2 / old.outcome.effective_rows(rows)
            yield (gain if target < source else -gain), variance
