"""Refresh alerts: keep their limits by moving thresholds, and replace them if others catch more."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rulegen.errors import RulegenError
from rulegen.learner.alerts import choice
from rulegen.learner.alerts.cells import Alert
from rulegen.learner.alerts.sample import AlertSample
from rulegen.learner.alerts.sliding import slide
from rulegen.learner.counting import check_values, counted
from rulegen.learner.induction import whole_numbers, with_seen
from rulegen.model.outcomes.alerts import Alerts
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import on_unknown
from rulegen.revise.decisions import Decisions
from rulegen.revise.lists import is_pinned
from rulegen.revise.rows import NewRows, learn_options

IN_USE = 0.9  # of the budget: with more in use, no threshold is loosened


class AlertRefresh:
    def __init__(self, now: RuleSet, outcome: Alerts, rows: NewRows) -> None:
        """`now` is counted on these rows."""
        assert now.whole
        self.now, self.outcome, self.rows, self.whole = now, outcome, rows, now.whole
        self.decisions = Decisions(now, whole_numbers(rows.dataset))
        self.free = [rule for rule in now.rules if not is_pinned(rule, now)]
        self.pinned = [rule for rule in now.rules if is_pinned(rule, now)]
        settled = [
            *(rule.when for rule in self.pinned),
            *(own.when for own in now.history.decided_regions),
        ]
        known = [rule.when for rule in self.free]
        options = replace(learn_options(now), simplify=False)
        self.sample = AlertSample(rows.dataset, now.whole, outcome, options, settled, known)
        self.taken = outcome.flagged(counted(self._with(self.pinned), rows.dataset).answered or ())
        self.room = float(outcome.room(now.whole) - outcome.load(self.taken))
        self._conditions = {self.sample.cells.test(test): test for when in known for test in when}
        self.alerts = [tuple(map(self.sample.cells.test, when)) for when in known]

    def run(self, news: bool) -> RuleSet:
        check_values(self.outcome, self.rows.dataset)
        new = self.now
        if self.sample.is_case[self.sample.open].any():
            may_grow = news and not self.now.history.locks_answer(self.now.fallbacks[-1])
            new = self._moved(may_grow)
            with suppress(RulegenError):  # no new rules can keep the limits
                new = self._or_learned_again(new) if may_grow else new
        if breaches := self.outcome.breaches(new.answered or ()):
            raise RulegenError(
                f"On {self.rows.source}: {breaches[0]} No threshold that a refresh may move mends"
                " that. Change the rules that a person decided with edit, or learn again."
            )
        return new

    def _with(self, rules: Sequence[Rule]) -> RuleSet:
        return self.now.draft(DecisionList(tuple(rules), self.now.fallbacks))

    def _when(self, alert: Alert) -> tuple[Condition, ...]:
        spelt = zip(alert, self.sample.cells.conditions(alert))
        return tuple(self._conditions.get(test, condition) for test, condition in spelt)

    def _moved(self, may_grow: bool) -> RuleSet:
        """The same rules, with the thresholds that the limits ask for."""

        def listed(alerts: Sequence[Alert]) -> RuleSet:
            whens = {rule.id: self._when(own) for rule, own in zip(self.free, alerts)}
            rules = [replace(rule, when=whens.get(rule.id, rule.when)) for rule in self.now.rules]
            return self.decisions.upheld(self._with([rule for rule in rules if rule.when]))

        alerts, room = self.alerts, max(self.room, 1.0)
        stakes = self.sample.search.stakes(room)
        if may_grow and not self.outcome.precision and stakes.load_of(alerts) < IN_USE * room:
            alerts = slide(alerts, room, stakes)
        return choice.within_limits(self.sample, alerts, room, listed, self.rows.dataset)

    def _or_learned_again(self, moved: RuleSet) -> RuleSet:
        """New rules must catch a standard error more, on rows that they were not chosen on."""
        sample, outcome = self.sample, self.outcome
        room, trials = choice.chosen_room(sample, self.room, self.whole, self.taken)
        trial = next((own for own in trials if own.room <= room * (1 + 1e-9)), trials[-1])
        tested = sum(unseen for _, unseen in sample.folds) > 0
        old = sample.flagged(
            [
                tuple(map(sample.cells.test, r.when))
                for r in moved.rules
                if r.id in {f.id for f in self.free}
            ]
        )
        fitting = min(
            room
            * sample.load[tested].sum()
            / sample.load[sample.open].sum()
            / (sample.load[trial.flagged].sum() or 1),
            1,
        )
        more = (sample.worth * sample.is_case * (trial.flagged * fitting - old))[tested]
        if more.sum() <= math.sqrt((more**2).sum()):
            kept = choice.with_outlook(moved, sample, trials, room, self.taken).outlook.budgets
            return replace(moved, outlook=moved.outlook._replace(budgets=kept))
        same = {frozenset(rule.when): rule for rule in self.free}

        def listed(alerts: Sequence[Alert]) -> RuleSet:
            whens = map(self._when, sample.best_first(list(filter(None, alerts))))
            new = self._with(self.pinned)
            for when in whens:
                rule = same.get(frozenset(when)) or Rule(f"R{new.last_id + 1}", when, outcome.alarm)
                new = new.draft(DecisionList((*new.rules, rule), new.fallbacks))
            new = with_seen(new, self.rows.dataset, new.used)
            return self.decisions.upheld(
                new if new.unknown is None else on_unknown(new, new.unknown)
            )

        places = sample.shape.max_rules - sum(
            r.role is Role.LEARNED and not self.now.history.upholds_edit(r) for r in self.pinned
        )
        sample.search.shape = sample.shape._replace(max_rules=max(places, 0))
        alerts = sample.search.run(room, choice.ROUNDS, self.alerts[:places])
        found = choice.within_limits(sample, alerts, room, listed, self.rows.dataset)
        if not alerts or outcome.breaches(found.answered or ()):
            return moved
        return choice.with_outlook(found, sample, trials, room, self.taken)
