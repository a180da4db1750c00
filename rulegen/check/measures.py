"""Each measure of the expected score as a ratio of two sums over rows, with its standard error."""

import math
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.model.expected import OF_ONE_CLASS
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.matches import fired
from rulegen.table.features import Table
from rulegen.table.response import Response

SMALLEST_RATE = 1e-3  # as a share of the mean rate. A rate of 0 would have an infinite deviance.


class Ratio(NamedTuple):
    """What each row adds to the numerator and the denominator of a score."""

    numerator: Array
    denominator: Array

    def take(self, rows: Array) -> "Ratio":
        return Ratio(self.numerator[rows], self.denominator[rows])

    @property
    def value(self) -> float | None:
        size = float(self.denominator.sum())
        return float(self.numerator.sum()) / size if size else None

    @property
    def influence(self) -> Array:
        """How far each row moves the score."""
        residuals: Array = self.numerator - (self.value or 0) * self.denominator
        return residuals / (self.denominator.sum() or 1)


def measure_of(rule_set: RuleSet) -> str:
    outcome = rule_set.outcome
    if rule_set.task.bands:
        return "last_band_rate"
    if not outcome.classes:
        return "deviance" if outcome.exposure else "r2"
    if outcome.positive is not None:
        return "precision"
    return "cost" if outcome.costs else "accuracy"


def answers_of(rule_set: RuleSet, table: Table) -> Array:
    """Return each row's answer: an amount, or the position of a class (-1 for an action).

    Every band but the last counts as the positive class.
    """
    classes, answers = table.response.outcome.classes, [rule.then for rule in rule_set.all_rules]
    if classes:
        positions = {label: j for j, label in enumerate(classes)}
        if bands := rule_set.task.bands:
            flagged = classes.index(rule_set.outcome.positive)
            positions = dict.fromkeys(answers, flagged) | {bands[-1].name: -1}
        answers = [positions.get(then, -1) for then in answers]
    by_row: Array = np.array(answers)[fired(rule_set, table.feature, len(table))]
    return by_row


def weights_of(response: Response) -> Array:
    weights = np.ones(len(response))
    for factor in (response.amounts.count, response.amounts.size):
        if factor is not None:
            weights = weights * factor
    return weights


def ratio_of(response: Response, answers: Array, measure: str) -> Ratio:
    """Score these answers in this measure."""
    outcome, labels, weights = response.outcome, response.labels, weights_of(response)
    if measure == "accuracy":
        judged = weights * (answers >= 0)
        return Ratio(judged * (answers == labels), judged)
    if measure == "precision":
        flagged = weights * (answers == outcome.classes.index(outcome.positive))
        return Ratio(flagged * (answers == labels), flagged)
    if measure == "last_band_rate":
        positive = outcome.classes.index(outcome.positive)
        passed = weights * (answers != positive)
        return Ratio(passed * (labels == positive), passed)
    if measure == "cost":
        costs = np.array([outcome.costs.get(label, 1) for label in outcome.classes])
        return Ratio(weights * costs[labels] * (answers != labels), weights)
    values, mean = response.amounts.value, outcome.level(response.statistics())
    if measure == "r2":
        spread = weights * (values - mean) ** 2
        return Ratio(spread - weights * (values - answers) ** 2, spread)
    actual = values / response.amounts.size
    rates = np.maximum(answers, SMALLEST_RATE * (mean or 1))
    deviance = 2 * (actual * np.log(np.where(actual > 0, actual / rates, 1)) - actual + rates)
    counts = response.amounts.count
    return Ratio(weights * deviance, np.ones(len(response)) if counts is None else counts)


def baseline_of(response: Response, measure: str) -> float:
    """Return the score of the best single answer. For a rate, that is the table's rate."""
    if measure == "r2":  # which is measured from the mean
        return 0.0
    outcome, whole = response.outcome, response.statistics()
    if measure in OF_ONE_CLASS:
        return outcome.level(whole)
    answer: float
    if not outcome.classes:
        answer = outcome.level(whole)
    else:
        answer = outcome.classes.index(outcome.answer(whole, whole))
    return ratio_of(response, np.full(len(response), answer), measure).value or 0.0


def standard_error(influence: Array, table: Table) -> float:
    """Return a score's standard error. The rows of a group are one piece of evidence."""
    counts = table.response.amounts.count
    if "group" in table.keys:
        squares = np.bincount(table.keys["group"], influence) ** 2
    else:
        squares = influence**2 if counts is None else influence**2 / counts
    return math.sqrt(squares.sum())


def effective_rows(denominator: Array, table: Table) -> float:
    """Return the number of independent rows of equal weight that these rows are worth."""
    return standard_error(denominator / denominator.sum(), table) ** -2
