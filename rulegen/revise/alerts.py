"""Refresh alerts: keep their limits by moving thresholds, and replace them if others catch more."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np

from rulegen.emit.task_wording import describe_breach
from rulegen.errors import RulegenError
from rulegen.formats.raw import Array
from rulegen.learner.alerts import choice
from rulegen.learner.alerts.bin_grid import Alert
from rulegen.learner.alerts.knapsack import slide
from rulegen.learner.alerts.outlook import budget_table, with_outlook
from rulegen.learner.alerts.sample import AlertSample
from rulegen.learner.alerts.search import AlertSearch
from rulegen.learner.counting import check_values, counted
from rulegen.learner.induction import whole_numbers
from rulegen.learner.seen import with_seen
from rulegen.model.analysis.directions import new_reversal
from rulegen.model.history.log import Reason
from rulegen.model.outcomes.rate import Rate
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask
from rulegen.model.unknown import with_current_guards, without_unused_guards
from rulegen.revise.decisions import Decisions, outside_order
from rulegen.revise.drift import DriftCheck
from rulegen.revise.lists import is_pinned
from rulegen.revise.record import Record
from rulegen.revise.rows import NewRows, learn_options

IN_USE = 0.9  # with this share of the budget in use, no threshold is loosened


def refresh_alerts(now: RuleSet, rows: NewRows, drift: DriftCheck, record: Record) -> RuleSet:
    """`now` is counted on these rows. Without drift, thresholds only tighten to keep the limits."""
    refresh, new = AlertRefresh(now, rows), now
    check_values(refresh.task, rows.dataset)
    if refresh.sample.is_case[refresh.sample.open].any():
        may_grow = drift.anywhere and not now.history.locks_answer(now.fallbacks[-1])
        new = refresh.with_moved_thresholds(may_grow)
        if new_reversal(now, new):  # a looser rule took rows that must keep their answer
            new = refresh.with_moved_thresholds(may_grow=False)
        record.step(new, Reason.LIMIT if now.breaches() else Reason.UNUSED_BUDGET)
        if may_grow:
            with suppress(RulegenError):  # raised where no new rules can keep the limits
                new = record.step(refresh.relearned_if_better(new), Reason.OUTDONE)
    if breaches := new.breaches():
        raise RulegenError(
            f"On {rows.source}: {describe_breach(breaches[0])} The refresh cannot fix that with"
            " the thresholds that it may move. Use edit to change the rules that were set by"
            " hand, or learn again."
        )
    return new


class AlertRefresh:
    def __init__(self, now: RuleSet, rows: NewRows) -> None:
        outcome, task = now.outcome, now.task
        assert now.whole and isinstance(task, AlertTask) and isinstance(outcome, Rate)
        self.now, self.rows, self.whole = now, rows, now.whole
        self.outcome, self.task = outcome, task
        self.decisions = Decisions(now, whole_numbers(rows.dataset))
        self.free = [rule for rule in now.rules if not self._must_stay(rule)]
        self.pinned = [rule for rule in now.rules if self._must_stay(rule)]
        present = {profile.column.name for profile in rows.dataset.profiles}
        settled = [rule.when for rule in self.pinned]
        settled += [region.when for region in now.history.decided_regions]
        settled += [(test,) for test in outside_order(now) if test.column in present]
        known = [rule.when for rule in self.free]
        options = replace(learn_options(now), simplify=False)
        self.sample = AlertSample(rows.dataset, now.whole, outcome, task, options, settled, known)
        # The pinned rules flag these rows whatever the others do, and leave this capacity.
        self.taken = outcome.flagged(counted(self._draft(self.pinned), rows.dataset).answered or ())
        self.capacity = float(task.capacity(outcome, now.whole) - task.load(outcome, self.taken))
        self._conditions = {self.sample.grid.test(test): test for when in known for test in when}
        self.alerts = list(map(self._alert, self.free))

    def _must_stay(self, rule: Rule) -> bool:
        """Under a direction, a rule on top for just the protected rows could reverse it."""
        if self.now.constraints.directions and self.decisions.answers_protected_rows(rule):
            return True
        return is_pinned(rule, self.now)

    def _draft(self, rules: Sequence[Rule]) -> RuleSet:
        return self.now.draft(DecisionList(tuple(rules), self.now.fallbacks))

    def _alert(self, rule: Rule) -> Alert:
        return tuple(map(self.sample.grid.test, rule.when))

    def _when(self, alert: Alert) -> tuple[Condition, ...]:
        """An unchanged test keeps the very condition that was approved."""
        pairs = zip(alert, self.sample.grid.conditions(alert))
        return tuple(self._conditions.get(test, condition) for test, condition in pairs)

    def with_moved_thresholds(self, may_grow: bool) -> RuleSet:
        """The same rules, with the thresholds that the limits ask for."""

        def listed(alerts: Sequence[Alert]) -> RuleSet:
            whens = {rule.id: self._when(alert) for rule, alert in zip(self.free, alerts)}
            rules = [replace(rule, when=whens.get(rule.id, rule.when)) for rule in self.now.rules]
            draft = self._draft([rule for rule in rules if rule.when])
            return self.decisions.upheld(without_unused_guards(draft))

        alerts, capacity = self.alerts, max(self.capacity, 1.0)
        knapsack = self.sample.search.knapsack(capacity)
        if may_grow and not self.task.precision and knapsack.load_of(alerts) < IN_USE * capacity:
            alerts = slide(alerts, capacity, knapsack)
        return choice.within_limits(self.sample, alerts, capacity, listed, self.rows.dataset)

    def relearned_if_better(self, moved: RuleSet) -> RuleSet:
        sample = self.sample
        capacity, trials = choice.choose_capacity(sample, self.capacity, self.whole, self.taken)
        if not self._is_outdone(moved, capacity):
            budgets = budget_table(sample, trials, capacity, self.whole, self.taken)
            return replace(moved, outlook=moved.outlook._replace(budgets=budgets))
        alerts = self._improved(sample.search, capacity)
        new = choice.within_limits(sample, alerts, capacity, self._relearned, self.rows.dataset)
        if not alerts or new.breaches() or new_reversal(self.now, new):
            return moved
        return with_outlook(new, sample, trials, capacity, self.taken)

    def _is_outdone(self, moved: RuleSet, capacity: float) -> bool:
        """Whether new rules catch a standard error more, on rows that they were not chosen on."""
        sample, free_ids = self.sample, {rule.id for rule in self.free}
        tested, flagged = sample.tested, self._flagged_in_folds(capacity)
        flagged_now = sample.flagged([self._alert(r) for r in moved.rules if r.id in free_ids])
        if not (swapped := (flagged != flagged_now) & tested).any():
            return False
        # The rows on which the two disagree show what a unit of load catches at the margin.
        # For a row without an outcome, the forecast stands in.
        caught = np.where(sample.has_outcome, sample.search.caught, sample.search.forecast)[swapped]
        load = sample.load[swapped]
        marginal_catch = caught.sum() / load.sum()
        # New rules that overshoot the budget on those rows would have to give that load back.
        allowed = capacity * sample.load[tested].sum() / sample.load[sample.open].sum()
        excess = max(sample.load[flagged].sum() - allowed, 0)
        gain = np.where(flagged[swapped], caught, -caught).sum() - marginal_catch * excess
        return bool(gain > math.sqrt(((caught - marginal_catch * load) ** 2).sum()))

    def _flagged_in_folds(self, capacity: float) -> Array:
        """Mark the held-out rows that are flagged after each fold improves the present rules.

        A search from nothing, on a part of the rows, would lose more than a new pattern gains.
        """
        sample = self.sample
        flagged = np.zeros(len(sample.open), dtype=bool)
        for search, held_out in sample.folds:
            alerts = self._improved(search, capacity * sample.share_in(search))
            flagged |= sample.flagged(alerts) & held_out
        return flagged

    def _improved(self, search: AlertSearch, capacity: float) -> list[Alert]:
        """Search from the present rules, in the places that the pinned ones leave."""
        upholds = self.now.history.upholds_edit
        in_use = sum(rule.role is Role.LEARNED and not upholds(rule) for rule in self.pinned)
        places = max(self.sample.shape.max_rules - in_use, 0)
        search.shape = search.shape._replace(max_rules=places)
        return search.run(capacity, choice.ROUNDS, self.alerts[:places])

    def _relearned(self, alerts: Sequence[Alert]) -> RuleSet:
        """The pinned rules, and then these. One that was there before keeps its id."""
        earlier = {frozenset(rule.when): rule for rule in self.free}
        rules, numbers = list(self.pinned), count(self.now.last_id + 1)
        for when in map(self._when, self.sample.best_first(list(filter(None, alerts)))):
            same = earlier.get(frozenset(when))
            rules.append(same or Rule(f"R{next(numbers)}", when, self.outcome.alarm))
        new = self._draft(rules)
        new = with_seen(new, self.rows.dataset, new.used)
        return self.decisions.upheld(with_current_guards(new))
