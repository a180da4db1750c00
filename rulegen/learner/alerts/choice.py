"""Learn alerts: choose how much to flag, search for the rules, and keep them within the limits.

The capacity is the load that new rules may flag, in rows or in weight. A budget states it. For a
precision, it is the largest capacity at which rules reach that precision on held-out rows, with an
allowance for chance.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rulegen.errors import RulegenError, note, option_error, plural, quoted
from rulegen.interface import option_name
from rulegen.learner.alerts.bin_grid import Alert
from rulegen.learner.alerts.knapsack import slide
from rulegen.learner.alerts.outlook import with_outlook
from rulegen.learner.alerts.sample import FEWEST_ROWS, AlertSample
from rulegen.learner.alerts.trials import ROUNDS_A_FOLD, Trial, assured_precision, cross_validate
from rulegen.learner.counting import check_values, counted
from rulegen.learner.data.dataset import Dataset, columns_of
from rulegen.model.history.events import AnswerGiven, Event, FileEdited, Imported, RemovedByHand
from rulegen.model.history.log import History
from rulegen.model.language.words import percent
from rulegen.model.outcomes.base import Statistics
from rulegen.model.outcomes.rate import Rate
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import LearnOptions

ROUNDS = 5
LADDER = (4, 2, 1, 1 / 2, 1 / 4)  # multiples of the capacity that are cross-validated


def learn_alerts(dataset: Dataset, options: LearnOptions) -> RuleSet:
    outcome = dataset.outcome
    assert isinstance(outcome, Rate)
    default = Rule("F1", (), outcome.negative, Role.DEFAULT)
    body, constraints = DecisionList((), (default,)), dataset.constraints
    start = RuleSet(
        columns=columns_of(dataset), body=body, outcome=outcome, constraints=constraints
    )
    if options.start_from:
        start = _from_policy(start, options.start_from)
    start = _with_a_limit(counted(start, dataset))
    task = start.task
    if task.budget_period and not task.days:
        raise RulegenError(
            f"{option_name('budget', task.budget)} needs a column of dates. Name it with"
            f" {option_name('time')}.",
            "budget",
        )
    assert isinstance(start.outcome, Rate) and start.whole and start.answered
    outcome, whole = start.outcome, start.whole
    check_learnable(outcome, start.statistics(start.fallbacks[-1]) or whole, dataset, "Alerts")
    check_values(task, dataset)
    fixed = [rule.when for rule in start.rules]
    sample = AlertSample(dataset, whole, outcome, task, options, fixed)
    taken = outcome.flagged(start.answered)
    available = float(task.capacity(outcome, whole) - task.load(outcome, taken))
    capacity, trials = choose_capacity(sample, available, whole, taken)

    def listed(alerts: Sequence[Alert]) -> RuleSet:
        ranked = sample.best_first(list(filter(None, alerts)))
        new = [
            Rule(f"R{n}", tuple(sample.grid.conditions(alert)), outcome.alarm)
            for n, alert in enumerate(ranked, start.last_id + 1 if start.rules else 1)
        ]
        return start.draft(DecisionList((*start.rules, *new), start.fallbacks))

    rule_set = within_limits(sample, sample.search.run(capacity, ROUNDS), capacity, listed, dataset)
    if len(rule_set.rules) == len(start.rules):
        raise _no_rule_fits(sample, capacity, whole)
    return with_outlook(rule_set, sample, trials, capacity, taken)


def _from_policy(start: RuleSet, policy: RuleSet) -> RuleSet:
    """Start from a policy: its rules stay on top, and new ones take rows from its default."""
    default = policy.fallbacks[-1]

    def is_void(event: Event) -> bool:
        locks_default = isinstance(event, Imported | AnswerGiven) and event.id == default.id
        return locks_default or isinstance(event, RemovedByHand | FileEdited)

    start = replace(
        start,
        outcome=replace(start.outcome, actions=policy.outcome.actions),
        body=DecisionList(policy.rules, (default,)),
        last_id=policy.last_id,
        unknown=policy.unknown,
        history=History(policy.history.without(is_void).events),
    ).with_actions()
    if default.then == start.outcome.positive:
        problem = f"its default answers {quoted(default.then)}, so it misses no row."
        raise option_error("start_from", problem)
    outcome = start.outcome
    assert isinstance(outcome, Rate)
    if len(set(filter(outcome.flags, (rule.then for rule in start.rules)))) > 1:
        edit = f"edit {option_name('answer')}"
        note(f"New rules answer {quoted(outcome.alarm)}. To change a rule's action, use {edit}.")
    return start


def _with_a_limit(start: RuleSet) -> RuleSet:
    """If no limit was given, set a budget of one alert for each case."""
    outcome, answered = start.outcome, start.answered
    assert isinstance(outcome, Rate) and answered and start.constraints.alerts
    if start.task.has_limits:
        return start
    rest = start.statistics(start.fallbacks[-1]) or answered[-1][1]
    budget = max(outcome.flagged(answered).volume + outcome.correct(outcome.positive, rest), 1)
    note(
        f"With no {option_name('budget')} or {option_name('precision')}, the budget allows as many"
        f" alerts as there are positive rows: {option_name('budget', budget)}."
    )
    limits = replace(start.constraints.alerts, budget=budget)
    return replace(start, constraints=replace(start.constraints, alerts=limits))


def check_learnable(outcome: Rate, rest: Statistics, dataset: Dataset, what: str) -> None:
    """Refuse a table without enough cases or columns. `what` is "Alerts" or "Bands"."""
    if (cases := outcome.correct(outcome.positive, rest)) < FEWEST_ROWS:
        raise RulegenError(
            f"{what} need {FEWEST_ROWS} rows that are {quoted(outcome.positive)} to learn from, and"
            f" there are {cases}. Give more rows."
        )
    if not any(column.use == "input" for column in columns_of(dataset)):
        options = f"{option_name('only')} and {option_name('ignore')}"
        raise RulegenError(f"No column is left to learn {what.lower()} from. Check {options}.")


def choose_capacity(
    sample: AlertSample, capacity: float, whole: Statistics, taken: Statistics
) -> tuple[float, list[Trial]]:
    """Return the capacity to fill, lowered if the precision demands it, and the trials made.

    `taken` counts the rows that fixed rules flag in any case.
    """
    total_load, wanted = float(sample.load[sample.open].sum()), sample.task.precision
    least = sample.shape.min_rows * total_load / sample.rows[sample.open].sum()
    if capacity < least - 1e-9:
        raise _too_small(sample, sample.load_of(taken) + least, whole, taken)
    capacity = min(capacity, total_load)
    if not wanted:
        ladder = [min(capacity * step, total_load) for step in LADDER if capacity * step >= least]
        return capacity, cross_validate(sample, ladder)
    top = min(_forest_capacity(sample, wanted, least), capacity / 2)
    steps = (*LADDER[1:], 1 / 8, 1 / 16)
    ladder = [min(top * step, capacity) for step in steps if top * step >= least]
    trials = cross_validate(sample, ladder or [least])
    curve = [(trial.capacity, assured_precision(sample, trial, whole, taken)) for trial in trials]
    # Precision rises as capacity falls. Interpolate, on a log scale, where it is first enough.
    for (larger, lower), (smaller, higher) in pairwise([curve[0], *curve]):
        if higher >= wanted:
            fraction = (higher - wanted) / (higher - lower) if higher > lower else 0
            return smaller * (larger / smaller) ** fraction, trials
    (_, precision), best = max(zip(curve, trials), key=lambda pair: pair[0][1])
    if precision <= sample.outcome.level(whole):
        raise RulegenError(
            f"No rules reach a precision of {percent(wanted)} on new rows, where none clearly beat"
            f" the {percent(sample.outcome.level(whole))} of chance. Give more rows or columns."
        )
    raise RulegenError(
        f"No rules reach a precision of {percent(wanted)} on new rows. The best is"
        f" {percent(precision)}, flagging {best.catch.flagged:.2%}. Ask for less."
    )


def _forest_capacity(sample: AlertSample, precision: float, least: float) -> float:
    """Return the largest load that the forest flags at this precision. Rules will flag less."""
    rows = sample.search.ranked_rows
    reached = np.cumsum((sample.weight * (sample.is_case - precision))[rows]) >= 0
    return max(float(np.cumsum(sample.load[rows])[reached].max(initial=0)), 4 * least)


def within_limits(
    sample: AlertSample,
    alerts: Sequence[Alert],
    capacity: float,
    listed: Callable[[Sequence[Alert]], RuleSet],
    dataset: Dataset,
) -> RuleSet:
    """Tighten the alerts until the limits hold on the whole table, not only on the sample."""
    knapsack = sample.search.knapsack(capacity)
    # For precision, the rows to shed are those that are least often cases, whatever their value.
    by_cases = knapsack._replace(profit=sample.weight * sample.is_case)
    while True:
        rule_set = counted(listed(alerts), dataset)
        assert rule_set.whole and rule_set.answered
        if not (rule_set.breaches() and any(alerts)):
            return rule_set
        load = sample.load_of(sample.outcome.flagged(rule_set.answered))
        excess = load - float(sample.task.capacity(sample.outcome, rule_set.whole))
        if excess > 0:
            capacity = knapsack.load_of(alerts) - min(max(excess, 1e-3 * capacity), capacity / 4)
        else:
            capacity = knapsack.load_of(alerts) * 0.97
        tighter = slide(alerts, capacity, knapsack if excess > 0 else by_cases, fill=False)
        alerts = tighter if tighter != list(alerts) else [()] * len(alerts)


def _as_budget(sample: AlertSample, load: float, whole: Statistics) -> str:
    """Write a load in the budget's unit, rows or percent, rounded up."""
    if period := sample.task.budget_period:
        return f"{math.ceil(100 * math.ceil(load - 1e-9) / sample.task.periods) / 100:g}/{period}"
    if isinstance(sample.task.budget, int):
        return str(math.ceil(load - 1e-9))
    share = 100 * load / sample.load_of(whole)
    digits = max(1 - math.floor(math.log10(share)), 0)
    return f"{math.ceil(share * 10**digits - 1e-9) / 10**digits:.{digits}f}%"


def _too_small(
    sample: AlertSample, least: float, whole: Statistics, taken: Statistics
) -> RulegenError:
    already = f"{plural(taken.volume, 'row')} have an alert already, and " if taken.volume else ""
    return RulegenError(
        f"{option_name('budget', sample.task.budget)} is too small, as {already}a rule needs"
        f" {sample.shape.min_rows:,.0f} rows. Give at least {_as_budget(sample, least, whole)}.",
        option="budget",
    )


def _no_rule_fits(sample: AlertSample, capacity: float, whole: Statistics) -> RulegenError:
    """Build the error, naming the least budget that would do if a larger one finds a rule."""
    task, larger = sample.task, capacity
    while not task.precision and larger < sample.load[sample.open].sum():
        larger *= 1.5
        if alerts := sample.search.run(larger, ROUNDS_A_FOLD):
            least = min(float(sample.load[sample.flagged([alert])].sum()) for alert in alerts)
            needed = least + float(task.capacity(sample.outcome, whole)) - capacity
            return RulegenError(
                f"No rule fits in {option_name('budget', task.budget)}. The narrowest that finds"
                f" cases needs {_as_budget(sample, needed, whole)}.",
                option="budget",
            )
    return RulegenError(
        "No rule within these limits finds cases more often than chance. Loosen them, or give more"
        " rows or columns."
    )
