"""Whether a change does better beyond chance, on rows that it was not fitted to."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache

from rulegen.db.dataset import SAMPLE
from rulegen.learner.counting import counted
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.learner.induction import Learner
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import When
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.revise.rows import learn_options
from rulegen.table.partition import possible_fold_rows

FOLDS = 5
# Beyond the complexity penalty of its rules, a change must gain this many standard errors.
STANDARD_ERRORS = 0.5
# A rule whose rows have not drifted goes only for a clearer gain. Each node of a tree is
# tried, so at the lower margin chance alone would replace many of them.
STANDARD_ERRORS_IF_STABLE = 1.0


class Fit:
    """The rules as one set of training rows would change them, and the rows to test that on."""

    def __init__(self, approved: RuleSet, training: Dataset, test: Dataset) -> None:
        assert approved.whole
        self.training, self.whole = training, approved.whole
        self.training_in = lru_cache(1)(training.narrowed)
        self.test_in = self.training_in if test is training else test.narrowed
        self.approved = self.rule_set = counted(approved, training)
        self.learner = Learner(training, learn_options(approved))
        self._approved_answers = {
            frozenset(part.when): part.then
            for part in approved.body.nodes or approved.all_rules
            if part.then != approved.unknown or part.then in approved.outcome.classes
        }

    def answer(self, when: When, statistics: Statistics | None) -> Label:
        """A rule that was there before keeps its answer, unless the rows refute it."""
        outcome, then = self.approved.outcome, self._approved_answers.get(frozenset(when))
        if not (statistics and statistics.rows):
            return outcome.answer(self.whole, self.whole) if then is None else then
        if then is None or outcome.refutes(then, statistics, self.whole):
            return outcome.answer(statistics, self.whole)
        return then

    def loss_reductions(
        self, new: RuleSet, within: tuple[Condition, ...], whole: Statistics
    ) -> list[tuple[float, float]]:
        """For each pair of an old and a new rule: the loss saved on test rows, and its variance."""
        old, outcome = self.rule_set, new.outcome

        def forecast(rule: Rule, rule_set: RuleSet) -> Label:
            statistics = rule_set.statistics(rule)
            return outcome.forecast(
                rule.then, statistics if statistics and statistics.rows else whole
            )

        reductions = []
        for (j, k), rows in self.test_in(within).flows(old, new).items():
            before, after = old.all_rules[j], new.all_rules[k]
            if not (old.refers(before) or new.refers(after)):
                forecasts = forecast(before, old), forecast(after, new)
                reductions.append(outcome.loss_reduction(*forecasts, rows, whole))
        return reductions


class Trial:
    """Judges proposed changes one by one. Each is made again in every fold, and tested there."""

    def __init__(
        self,
        approved: RuleSet,
        rows: Dataset,
        size: Callable[[RuleSet], float],
        stable: set[frozenset[Condition]],
    ) -> None:
        """`size` gives the number of rules to penalise a draft for, or infinity to forbid it.

        `stable` has the conditions of the rules that have not drifted.
        """
        self._approved, self._size, self._stable = approved, size, stable
        self.all_rows = self._fit(rows, rows)
        self._penalty = self.all_rows.learner.rule_penalty

    def _fit(self, training: Dataset, test: Dataset) -> Fit:
        fit = Fit(self._approved, training, test)
        fit.learner.calibrate()
        return fit

    @cached_property
    def _folds(self) -> list[Fit]:
        """A very large table is hardly overfitted, so it is not cross-validated."""
        rows, whole = self.all_rows.training, self.all_rows.approved.whole
        assert whole
        if whole.rows > SAMPLE:
            return [self.all_rows]
        if whole.rows < FOLDS:
            return []
        table = rows.sample()
        return [
            self._fit(MemoryDataset(table.take(training)), MemoryDataset(table.take(test)))
            for training, test in possible_fold_rows(table, FOLDS)
        ]

    def consider(
        self, change: Callable[[Fit], RuleSet], within: tuple[Condition, ...] = ()
    ) -> bool:
        """Adopt a change, which touches only the rows that pass `within`, if it does better."""
        old, new = self.all_rows.rule_set, change(self.all_rows)
        if _meaning(new) == _meaning(old) or (size := self._size(new)) == math.inf or not old.whole:
            return False
        versions = {fit: new if fit is self.all_rows else change(fit) for fit in self._folds}
        reductions = [
            reduction
            for fit, version in versions.items()
            for reduction in fit.loss_reductions(version, within, old.whole)
        ]
        if not reductions:
            return False
        gain, variance = map(math.fsum, zip(*reductions))
        penalty = self._penalty * (size - self._size(old))
        removed = {frozenset(r.when) for r in old.rules} - {frozenset(r.when) for r in new.rules}
        errors = STANDARD_ERRORS_IF_STABLE if removed & self._stable else STANDARD_ERRORS
        margin = gain - penalty - errors * math.sqrt(variance)
        if margin < 0 or (margin == 0 and len(new.rules) >= len(old.rules)):
            return False
        for fit, version in (versions | {self.all_rows: new}).items():
            fit.rule_set = version
        return True


def _meaning(rule_set: RuleSet) -> list[tuple[frozenset[object], Label]]:
    return [(frozenset(rule.when), rule.then) for rule in rule_set.rules]
