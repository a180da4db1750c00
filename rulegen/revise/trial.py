"""Whether a change does better beyond chance, on rows that it was not fitted to."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache

from rulegen.db.dataset import SAMPLE
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.learner.induction import Learner
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import When
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.revise.rows import learn_options
from rulegen.scoring.recount import counted

FOLDS = 5
# After the charge for its rules, a change must gain this many standard errors.
STANDARD_ERRORS = 0.5


class Fit:
    """The rules as some rows would change them, and the rows on which that is tested."""

    def __init__(self, approved: RuleSet, training: Dataset, test: Dataset) -> None:
        assert approved.whole
        self.training, self.whole = training, approved.whole
        self.training_in = lru_cache(1)(training.narrowed)
        self.test_in = self.training_in if test is training else test.narrowed
        self.approved = self.rule_set = counted(approved, training.tally)
        self.learner = Learner(training, learn_options(approved))
        self.cost, self.charge = self.learner.cost, self.learner.charge
        parts = approved.tree.nodes if approved.tree else approved.all_rules
        self._answers = {
            frozenset(own.when): own.then
            for own in parts
            if own.then != approved.unknown or own.then in approved.outcome.classes
        }

    def answer(self, when: When, evidence: Statistics | None) -> Label:
        """A rule that was there before keeps its answer, unless the rows refute it."""
        outcome, then = self.approved.outcome, self._answers.get(frozenset(when))
        if not (evidence and evidence.rows):
            return outcome.answer(self.whole, self.whole) if then is None else then
        if then is None or outcome.refutes(then, evidence, self.whole):
            return outcome.answer(evidence, self.whole)
        return then

    def advantages(
        self, new: RuleSet, within: tuple[Condition, ...], whole: Statistics
    ) -> list[tuple[float, float]]:
        old, outcome = self.rule_set, new.outcome

        def forecast(rule: Rule) -> Label:
            return outcome.forecast(
                rule.then, rule.evidence if rule.evidence and rule.evidence.rows else whole
            )

        flows = (
            (old.all_rules[j], new.all_rules[k], own)
            for (j, k), own in self.test_in(within).flows(old, new).items()
        )
        return [
            outcome.advantage(forecast(before), forecast(after), evidence, whole)
            for before, after, evidence in flows
            if not (old.refers(before) or new.refers(after))
        ]


class Trial:
    """Changes are put to it one by one. Each is made again in every fold, and judged there."""

    def __init__(self, approved: RuleSet, rows: Dataset, size: Callable[[RuleSet], float]) -> None:
        """`size` gives the rules that a draft comes to, and infinity if it is not allowed."""
        self._approved, self._size = approved, size
        self.all_rows = Fit(approved, rows, rows)

    @cached_property
    def _folds(self) -> list[Fit]:
        """A larger table flatters its rules by less than their charge, so it has none."""
        rows, whole = self.all_rows.training, self.all_rows.approved.whole
        assert whole
        if whole.rows > SAMPLE:
            return [self.all_rows]
        if whole.rows < FOLDS:
            return []
        return [
            Fit(self._approved, *map(MemoryDataset, pair)) for pair in rows.sample().folds(FOLDS)
        ]

    def consider(
        self, change: Callable[[Fit], RuleSet], within: tuple[Condition, ...] = ()
    ) -> bool:
        """Adopt a change, which touches only the rows that pass `within`, if it does better."""
        old, new = self.all_rows.rule_set, change(self.all_rows)
        if (
            _meaning(new) == _meaning(old)
            or (size := self._size(new)) == math.inf
            or not (whole := old.whole)
        ):
            return False
        versions = {fit: new if fit is self.all_rows else change(fit) for fit in self._folds}
        parts = [
            part for fit, own in versions.items() for part in fit.advantages(own, within, whole)
        ]
        gain, variance = (math.fsum(part[j] for part in parts) for j in (0, 1))
        charge = self.all_rows.charge * (size - self._size(old))
        margin = gain - charge - STANDARD_ERRORS * math.sqrt(variance)
        if not parts or margin < 0 or (margin == 0 and len(new.rules) >= len(old.rules)):
            return False
        for fit, own in (versions | {self.all_rows: new}).items():
            fit.rule_set = own
        return True


def _meaning(rule_set: RuleSet) -> list[tuple[frozenset[object], Label]]:
    return [(frozenset(rule.when), rule.then) for rule in rule_set.rules]
