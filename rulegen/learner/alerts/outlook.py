"""Estimate the precision of chosen alerts on new rows, and what other budgets would catch."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.learner.alerts.sample import AlertSample
from rulegen.learner.alerts.trials import Trial, cross_validate, effective_rows, joint_precision
from rulegen.model.language.words import amount
from rulegen.model.outcomes.base import Statistics
from rulegen.model.outlook import BudgetPoint, Outlook
from rulegen.model.ruleset import RuleSet


def with_outlook(
    rule_set: RuleSet, sample: AlertSample, trials: list[Trial], capacity: float, taken: Statistics
) -> RuleSet:
    """Record the precision to expect of these rules, and the table of budgets."""
    outcome, whole, answered = sample.outcome, rule_set.whole, rule_set.answered
    assert whole and answered
    flagged = outcome.flagged(answered)
    outlook = Outlook(budgets=budget_table(sample, trials, capacity, whole, taken))
    if trial := _trial_of_like_rules(sample, sample.load_of(flagged) - sample.load_of(taken)):
        chance, training = outcome.level(whole), outcome.level(flagged)
        held_out = joint_precision(sample, trial.catch, taken)
        # The folds' rules may be more or less precise than these, above all when they seek value.
        # What carries over is the share of its training precision that such a rule set keeps.
        kept = held_out / (joint_precision(sample, trial.training_catch, taken) or 1)
        # Folds have fewer rows and overfit more. That alone must not put the rules below chance.
        expected = min(max(training * kept, min(held_out, chance)), training)
        rows = min(effective_rows(sample, trial, taken), outcome.effective_rows(flagged))
        outlook = outlook._replace(precision=round(expected, 6), effective_rows=round(rows, 1))
    return replace(rule_set, outlook=outlook)


def _trial_of_like_rules(sample: AlertSample, load: float) -> Trial | None:
    """Cross-validate at the load that the rules flag, whatever limit led to them.

    If no rule of a fold fits that load, it is doubled until one does.
    """
    while 0 < load < 2 * sample.load[sample.open].sum():
        [trial] = cross_validate(sample, [load])
        if trial.flagged.any():
            return trial
        load *= 2
    return None


def budget_table(
    sample: AlertSample,
    trials: Sequence[Trial],
    capacity: float,
    whole: Statistics,
    taken: Statistics,
) -> tuple[BudgetPoint, ...]:
    """Return what each capacity catches, smallest first, with `capacity` marked as the present."""
    if all(trial.capacity != capacity for trial in trials):
        trials = [*trials, *cross_validate(sample, [capacity])]
    points: dict[int | str, BudgetPoint] = {}
    best = None
    for trial in sorted(trials, key=lambda trial: trial.capacity):
        # The rules of a smaller budget fit a larger one too, so it never has to catch less.
        if trial.flagged.any() and (best is None or _worth(trial) > _worth(best)):
            best = trial
        is_present = trial.capacity == capacity
        budget = _budget_name(sample, trial.capacity + sample.load_of(taken), whole)
        if is_present and sample.task.budget and not sample.task.precision:
            budget = sample.task.budget
        if best and (is_present or budget not in points):
            point = _point(sample, best, whole, taken)
            points[budget] = point._replace(budget=budget, present=is_present)
    return tuple(points.values())


def _worth(trial: Trial) -> float:
    """Return the share that a trial catches of what is sought: the value, or else the cases."""
    return trial.catch.cases if trial.catch.value is None else trial.catch.value


def _budget_name(sample: AlertSample, load: float, whole: Statistics) -> int | str:
    """Write a load in the unit of the budget that was given, and by default as a share."""
    if period := sample.task.budget_period:
        return f"{amount(float(load / sample.task.periods), 3)}/{period}"
    if isinstance(sample.task.budget, int):
        return round(load)
    return f"{100 * load / sample.load_of(whole):.3g}%"


def _point(sample: AlertSample, trial: Trial, whole: Statistics, taken: Statistics) -> BudgetPoint:
    """Scale a trial up to the whole table. Its shares are of the rows that fixed rules leave."""
    outcome, catch = sample.outcome, trial.catch
    rows_left = 1 - outcome.coverage(taken, whole)
    cases_left = 1 - outcome.share_of_cases(taken, whole)
    alerts = sample.scaled_sum(sample.rows, trial.flagged)
    cases = sample.scaled_sum(sample.rows * sample.is_case, trial.flagged)
    value = None if taken.volume else catch.value
    value_sum = sample.scaled_sum(sample.value * sample.is_case, trial.flagged)
    return BudgetPoint(
        flagged=round(1 - rows_left * (1 - catch.flagged), 6),
        cases=round(1 - cases_left * (1 - catch.cases), 6),
        value=value,
        precision=round(joint_precision(sample, catch, taken), 6),
        flagged_rows=taken.volume + round(alerts),
        case_rows=outcome.correct(outcome.positive, taken) + round(cases),
        value_amount=None if value is None else float(f"{value_sum:.6g}"),
    )
