"""Refresh a list: mend it with rules of a list that is learned afresh, or else take that one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.counting import counted
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.induction import Learner
from rulegen.model.predicates.regions import Space
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.revise.trial import Fit, Trial
from rulegen.scoring.matches import passing


def refresh_list(trial: Trial) -> None:
    @cache
    def fresh(fit: Fit) -> list[Rule]:
        numbered = enumerate(fit.learner.rule_set().rules, fit.approved.last_id + 1)
        return [Rule(f"R{number}", rule.when, rule.then) for number, rule in numbered]

    def mended(fit: Fit) -> RuleSet:
        return _answered(fit, Mending(fit, fresh(fit)).run())

    def relearned(fit: Fit) -> RuleSet:
        pinned = [rule for rule in fit.approved.rules if is_pinned(rule, fit.approved)]
        return _answered(fit, [*pinned, *fresh(fit)])

    trial.consider(mended)
    trial.consider(relearned)


def is_pinned(rule: Rule, rule_set: RuleSet) -> bool:
    """Whether a refresh must keep this rule of a list as it is."""
    history = rule_set.history
    return history.locks_answer(rule) or bool(history.moves(rule)) or rule.role is Role.GUARD


def _answered(fit: Fit, rules: Sequence[Rule]) -> RuleSet:
    """Count and answer these rules. One that has lost all its rows goes, unless it is pinned."""
    approved = fit.approved
    draft = counted(approved.draft(DecisionList(tuple(rules), approved.fallbacks)), fit.training)
    never_fired = {rule.id for rule in approved.rules if not approved.volume(rule)}
    kept = (r for r in draft.rules if is_pinned(r, draft) or r.id in never_fired or draft.volume(r))

    def answered(rule: Rule) -> Rule:
        if draft.history.locks_answer(rule) or draft.refers(rule):
            return rule
        return replace(rule, then=fit.answer(rule.when, draft.statistics(rule)))

    return draft.with_body(DecisionList(tuple(kept), draft.fallbacks)).revised(answered)


class Mending:
    """Inserts fresh rules and drops old ones, best step first, while the learner's cost falls."""

    def __init__(self, fit: Fit, fresh: list[Rule]) -> None:
        self.fresh, self.approved = fresh, fit.approved
        self.table, self.space = fit.training.sample(), Space(fit.approved.columns)
        self.rules, every = list(fit.approved.rules), np.arange(len(self.table))
        self.rows = {
            r.when: passing(self.table.feature, r.when, every) for r in (*self.rules, *fresh)
        }
        self.learner = Learner(MemoryDataset(self.table), fit.learner.options)
        self.min_rows = self.learner.options.min_leaf or self.learner.objective.min_rows

    def run(self) -> list[Rule]:
        while True:
            saved, rules = max(self._steps(), key=lambda step: round(step[0], 6), default=(0.0, []))
            if saved <= 1e-6:
                return self.rules
            self.rules = rules

    def _first_matches(self, rules: Sequence[Rule]) -> Array:
        """For each row, the place of the rule that answers it. The default's is the last."""
        place = np.full(len(self.table), len(rules))
        for j in reversed(range(len(rules))):
            place[self.rows[rules[j].when]] = j
        return place

    def _sums(self, place: Array, rows: Array | slice = slice(None)) -> Array:
        """The sums of the rows that each rule and the default answers, shaped (places, sums)."""
        response, size = self.table.response, len(self.rules) + 1
        keys = place[rows] + response.labels[rows].astype(np.intp) * size
        return response.add_up(keys, response.slots * size, rows).reshape(-1, size).T

    def _costs(self, sums: Array) -> Array:
        learner = self.learner
        return np.array(
            [learner.cost(rule) if learner.objective.rows(rule) else 0.0 for rule in sums]
        )

    def _steps(self) -> Iterator[tuple[float, list[Rule]]]:
        """Each possible step, as the cost that it saves and the rules that it leaves."""
        rules, place = self.rules, self._first_matches(self.rules)
        sums = self._sums(place)
        costs = self._costs(sums)
        for j, rule in enumerate(rules):
            if not is_pinned(rule, self.approved):
                rest = [*rules[:j], *rules[j + 1 :]]
                yield costs.sum() - self._costs(self._sums(self._first_matches(rest))).sum(), rest
        if len(rules) + 1 >= (self.learner.options.max_rules or len(rules) + 2):
            return
        for new in (rule for rule in self.fresh if rule not in rules):
            taken = self._sums(place, self.rows[new.when])
            # At each place, it takes rows from the rule there and from all later ones.
            gathered, eased = (
                np.cumsum(part[::-1], axis=0)[::-1]
                for part in (taken, costs - self._costs(sums - taken))
            )
            saved = eased - self._costs(gathered)
            for j in reversed(range(len(rules) + 1)):
                if j < len(rules) and self._stays_above(rules[j], new):
                    break
                if self.learner.objective.support(gathered[j]) >= self.min_rows:
                    yield saved[j], [*rules[:j], new, *rules[j:]]

    def _stays_above(self, rule: Rule, new: Rule) -> bool:
        overlaps = self.space.meet({}, rule.when + new.when) is not None
        return rule.role is not Role.LEARNED or (
            self.approved.history.locks_answer(rule) and overlaps
        )
