"""Choose the room that the owner's limits leave, the rules for it, and what to expect of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulegen.errors import RulegenError, note, plural, quoted
from rulegen.formats.raw import Array
from rulegen.learner.alerts.cells import Alert
from rulegen.learner.alerts.sample import FEWEST_ROWS, AlertSample
from rulegen.learner.alerts.sliding import slide
from rulegen.learner.counting import check_values, counted
from rulegen.learner.data.dataset import Dataset
from rulegen.model.history.events import AnswerGiven, Event, FileEdited, Imported, RemovedByHand
from rulegen.model.history.log import History
from rulegen.model.language.words import percent
from rulegen.model.outcomes.base import Statistics
from rulegen.model.outcomes.rate import Rate
from rulegen.model.outcomes.significance import wilson_interval
from rulegen.model.outlook import Catch, Outlook
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import LearnOptions

ROUNDS, ROUNDS_A_FOLD = 5, 2
LADDER = (4, 2, 1, 1 / 2, 1 / 4)  # the rooms that are tried on unseen rows, beside the expected


class Trial(NamedTuple):
    """Of the rules that the folds learn for one room."""

    room: float
    flagged: Array  # a mask, of the rows that each fold had not seen
    catch: Catch


def learn_alerts(dataset: Dataset, options: LearnOptions) -> RuleSet:
    outcome = dataset.outcome
    assert isinstance(outcome, Rate)
    default = Rule("F1", (), outcome.negative, Role.DEFAULT)
    columns = tuple(own.column for own in dataset.profiles)
    start = RuleSet(
        columns=columns,
        body=DecisionList((), (default,)),
        outcome=outcome,
        constraints=dataset.constraints,
    )
    if options.start_from:
        start = _from_policy(start, options.start_from)
    start = _with_a_limit(counted(start, dataset))
    task = start.constraints.alerts
    assert task and isinstance(start.outcome, Rate) and start.whole and start.answered
    outcome, whole = start.outcome, start.whole
    _check(outcome, start.statistics(start.fallbacks[-1]) or whole, dataset)
    check_values(task, dataset)
    sample = AlertSample(
        dataset, whole, outcome, task, options, [rule.when for rule in start.rules]
    )
    taken = outcome.flagged(start.answered)
    room, trials = chosen_room(
        sample, float(task.capacity(outcome, whole) - task.load(outcome, taken)), whole, taken
    )

    def listed(alerts: Sequence[Alert]) -> RuleSet:
        whens = (
            tuple(sample.cells.conditions(own))
            for own in sample.best_first(list(filter(None, alerts)))
        )
        new = [Rule(f"R{n}", when, outcome.alarm) for n, when in enumerate(whens, first)]
        return start.draft(DecisionList((*start.rules, *new), start.fallbacks))

    first = start.last_id + 1 if start.rules else 1
    found = within_limits(sample, sample.search.run(room, ROUNDS), room, listed, dataset)
    if len(found.rules) == len(start.rules):
        raise _no_rule_fits(sample, room, whole)
    return with_outlook(found, sample, trials, room, taken)


def _from_policy(start: RuleSet, policy: RuleSet) -> RuleSet:
    """Its rules stay above the new ones, and its default is open to them."""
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
        raise RulegenError(
            f"--start-from: its default answers {quoted(default.then)}, so it misses no row."
        )
    outcome = start.outcome
    assert isinstance(outcome, Rate)
    if len(set(filter(outcome.flags, (rule.then for rule in start.rules)))) > 1:
        note(f"New rules answer {quoted(outcome.alarm)}. edit --answer gives one another action.")
    return start


def _with_a_limit(start: RuleSet) -> RuleSet:
    outcome, answered = start.outcome, start.answered
    assert isinstance(outcome, Rate) and answered and start.constraints.alerts
    if start.task.has_limits:
        return start
    rest = start.statistics(start.fallbacks[-1]) or answered[-1][1]
    budget = max(outcome.flagged(answered).rows + outcome.correct(outcome.positive, rest), 1)
    note(f"With no --budget or --precision, there is one alert for each case: --budget {budget}.")
    limits = replace(start.constraints.alerts, budget=budget)
    return replace(start, constraints=replace(start.constraints, alerts=limits))


def _check(outcome: Rate, rest: Statistics, dataset: Dataset) -> None:
    if (cases := outcome.correct(outcome.positive, rest)) < FEWEST_ROWS:
        raise RulegenError(
            f"Alerts need {FEWEST_ROWS} rows that are {quoted(outcome.positive)} to learn from, and"
            f" there are {cases}. Give more rows."
        )
    if not any(own.column.use == "input" for own in dataset.profiles):
        raise RulegenError("No column is left to learn alerts from. Check --only and --ignore.")


def chosen_room(
    sample: AlertSample, room: float, whole: Statistics, taken: Statistics
) -> tuple[float, list[Trial]]:
    """The budget's, or less if the precision asks for that. `taken` is flagged in any case."""
    outcome, every = sample.outcome, float(sample.load[sample.open].sum())
    least = sample.shape.min_rows * every / sample.rows[sample.open].sum()
    if room < least - 1e-9:
        raise _too_small(sample, float(sample.task.load(outcome, taken)) + least, whole, taken)
    room = min(room, every)
    if not sample.task.precision:
        return room, tried(
            sample, [min(room * step, every) for step in LADDER if room * step >= least]
        )
    top = min(_forecast_room(sample, sample.task.precision, least), room / 2)
    rooms = [min(top * step, room) for step in (*LADDER[1:], 1 / 8, 1 / 16) if top * step >= least]
    trials = tried(sample, rooms or [least])
    found = [(own.room, precision_with(taken, own.catch, sample)) for own in trials]
    for (more, lower), (less, higher) in pairwise([found[0], *found]):
        if higher >= sample.task.precision:
            part = (higher - sample.task.precision) / (higher - lower) if higher > lower else 0
            return less * (more / less) ** part, trials
    best, precision = max(found, key=lambda pair: pair[1])
    raise RulegenError(
        f"No rules reach a precision of {percent(sample.task.precision)} on new rows. The best is"
        f" {percent(precision)}, flagging {best / float(sample.task.load(outcome, whole)):.2%}. Ask for less."
    )


def _forecast_room(sample: AlertSample, precision: float, least: float) -> float:
    """The most rows that the forest could flag at this precision, which rules will not reach."""
    search, rows = sample.search, np.flatnonzero(sample.open)
    rows = rows[np.argsort(-(search.forecast / search.load)[rows].round(12), kind="stable")]
    reached = np.cumsum((sample.weight * (sample.is_case - precision))[rows]) >= 0
    return max(float(np.cumsum(sample.load[rows])[reached].max(initial=0)), 4 * least)


def tried(sample: AlertSample, rooms: Sequence[float]) -> list[Trial]:
    """From the largest room down, so that each search starts from the one before."""
    rooms = sorted(set(rooms), reverse=True)
    flagged, tested = np.zeros((len(rooms), len(sample.open)), dtype=bool), sample.flagged([])
    for search, unseen in sample.folds:
        alerts: list[Alert] = []
        for j, room in enumerate(rooms):
            alerts = search.run(room * sample.share_in(search), ROUNDS_A_FOLD, alerts)
            flagged[j] |= sample.flagged(alerts) & unseen
        tested |= unseen
    return [Trial(room, own, sample.catch(own, tested)) for room, own in zip(rooms, flagged)]


def precision_with(taken: Statistics, catch: Catch, sample: AlertSample) -> float:
    """Of both together."""
    outcome, new = sample.outcome, catch.flagged * float(sample.weight[sample.open].sum())
    old = float(outcome.size(taken))
    return (old * outcome.level(taken) + new * catch.precision) / (old + new or 1)


def within_limits(
    sample: AlertSample,
    alerts: Sequence[Alert],
    room: float,
    listed: Callable[[Sequence[Alert]], RuleSet],
    dataset: Dataset,
) -> RuleSet:
    """Counted on all rows, and tightened until the limits hold there, or no alert is left."""
    outcome, stakes = sample.outcome, sample.search.stakes(room)
    while True:
        found = counted(listed(alerts), dataset)
        assert found.whole and found.answered
        if not (found.breaches() and any(alerts)):
            return found
        flagged = outcome.flagged(found.answered)
        if (
            excess := float(
                sample.task.load(outcome, flagged) - sample.task.capacity(outcome, found.whole)
            )
        ) > 0:
            room, by = stakes.load_of(alerts) - min(max(excess, 1e-3 * room), room / 4), stakes
        else:  # then the rows to shed are those that are least often cases, whatever their value
            room, by = (
                stakes.load_of(alerts) * 0.97,
                stakes._replace(profit=sample.weight * sample.is_case),
            )
        tighter = slide(alerts, room, by, fill=False)
        alerts = tighter if tighter != list(alerts) else [()] * len(alerts)


def with_outlook(
    rule_set: RuleSet, sample: AlertSample, trials: Sequence[Trial], room: float, taken: Statistics
) -> RuleSet:
    outcome, whole, answered = sample.outcome, rule_set.whole, rule_set.answered
    assert whole and answered
    if not (trials := [own for own in reversed(trials) if own.flagged.any()]):
        return rule_set
    rooms, levels = zip(
        *((math.log(t.room), precision_with(taken, t.catch, sample)) for t in trials)
    )
    flagged = outcome.flagged(answered)
    expected = min(float(np.interp(math.log(room), rooms, levels)), outcome.level(flagged))
    rows = outcome.effective_rows(flagged)
    if rows and wilson_interval(expected * rows, rows)[0] <= outcome.level(whole):
        note("On unseen rows such alerts do no better than chance. More rows or columns may help.")
    rest = 1 - outcome.coverage(taken, whole), 1 - outcome.share_of_cases(taken, whole)
    budgets = (
        Catch(
            round(1 - rest[0] * (1 - own.catch.flagged), 6),
            round(1 - rest[1] * (1 - own.catch.cases), 6),
            None if taken.rows else own.catch.value,
            round(level, 6),
        )
        for own, level in zip(trials, levels)
    )
    return replace(rule_set, outlook=Outlook(round(expected, 6), tuple(sorted(budgets))))


def _as_budget(sample: AlertSample, load: float, whole: Statistics) -> str:
    """Rounded up."""
    if isinstance(sample.task.budget, int):
        return str(math.ceil(load - 1e-9))
    share = 100 * load / float(sample.task.load(sample.outcome, whole))
    digits = max(1 - math.floor(math.log10(share)), 0)
    return f"{math.ceil(share * 10**digits - 1e-9) / 10**digits:.{digits}f}%"


def _too_small(
    sample: AlertSample, least: float, whole: Statistics, taken: Statistics
) -> RulegenError:
    already = f"{plural(taken.rows, 'row')} have an alert already, and " if taken.rows else ""
    rows, budget = sample.shape.min_rows, _as_budget(sample, least, whole)
    return RulegenError(
        f"--budget {sample.task.budget} is too small, as {already}a rule needs {rows:,.0f} rows"
        f" to be believed. The least is {budget}."
    )


def _no_rule_fits(sample: AlertSample, room: float, whole: Statistics) -> RulegenError:
    outcome, every = sample.outcome, sample.load[sample.open].sum()
    for larger in (room * 1.5**step for step in range(1, 40) if room * 1.5 ** (step - 1) < every):
        if sample.task.precision or not (alerts := sample.search.run(larger, ROUNDS_A_FOLD)):
            continue
        least = min(float(sample.load[sample.flagged([own])].sum()) for own in alerts)
        return RulegenError(
            f"No rule fits in --budget {sample.task.budget}. The narrowest that finds cases needs"
            f" {_as_budget(sample, least + float(sample.task.capacity(outcome, whole)) - room, whole)}."
        )
    return RulegenError(
        "No rule within these limits finds cases more often than chance. Loosen them, or give more"
        " rows or columns."
    )
