"""Score learning options on rows that the rules never saw, and find how many rules pay."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from rulegen.check.decisions import Decision, decisions
from rulegen.check.observation import Tally, tally_rows
from rulegen.check.scores import Evaluation, pooled, score, score_alerts
from rulegen.errors import RulegenError, holding_notes, progress
from rulegen.interface import option_label, option_name
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.induction import learn, learn_sizes, screen
from rulegen.model.expected import LOWER_IS_BETTER
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.rate import Rate
from rulegen.model.tasks import Task
from rulegen.options import LearnOptions
from rulegen.scoring.matches import fired
from rulegen.table import partition
from rulegen.table.features import Table

SIZES = tuple(base * 2**power for power in range(11) for base in (2, 3))


@dataclass(frozen=True)
class SizeScore:
    max_rules: int
    mean_rules: float
    score: float
    standard_error: float


@dataclass(frozen=True)
class SizeCurve:
    """How the score grows with the number of rules."""

    measure: str  # the name of a field of `Scores`
    points: list[SizeScore]
    suggested: int  # the smallest size within a standard error of the best


@dataclass(frozen=True, kw_only=True)
class CrossValidation(Evaluation):
    task: Task
    target_by_default: bool  # nobody named the target
    folds: int
    folds_by: str  # "row", "time" or "group"
    mean_rules: float
    sizes: SizeCurve | None

    @property
    def decisions(self) -> list[Decision]:
        return (
            decisions(self.sample.outcome, self.sample.answered, self.task) if self.sample else []
        )


def cross_validate(
    table: Table,
    options: LearnOptions,
    folds: int,
    target_by_default: bool,
    source: str,
    sizes: bool = False,
) -> CrossValidation:
    """Score each fold with rules learned from the others. `sizes` also scores pruned trees."""
    rows = table.response.rows
    if not 2 <= folds <= rows:
        problem = f"{option_name('folds')} must be from 2 to the number of rows, {rows:,}."
        raise RulegenError(problem, "folds")
    if sizes:
        _require_default_tree(options)
    table, all_rows = _screened(table, options)
    by_fold = []
    for number, (training, held_out) in enumerate(partition.folds(all_rows, folds), 1):
        progress(f"cross-validating: fold {number} of {folds}")
        by_fold.append(_try_fold(table, training, held_out, options, sizes))
    tallies, *by_size = zip(*by_fold)
    sample = pooled(tallies)
    outcome = sample.outcome
    if not sample.whole.rows:
        raise _too_few_outcomes("to be scored on")
    return CrossValidation(
        source=source,
        target=outcome.target,
        rows=sample.whole.volume,
        sample=sample,
        scores=score(tallies),
        alerts=score_alerts(outcome, sample) if isinstance(outcome, Rate) else None,
        task=tallies[0].rule_set.task,
        target_by_default=target_by_default,
        folds=folds,
        folds_by=next((key for key in ("time", "group") if key in table.keys), "row"),
        mean_rules=fmean(len(tally.rule_set.body.listed) for tally in tallies),
        sizes=_size_curve(by_size, _measure(outcome)) if sizes else None,
    )


def _screened(given: Table, options: LearnOptions) -> tuple[Table, Table]:
    """Return the screened rows that have an outcome, and all the rows, with counts repeated."""
    table = screen(MemoryDataset(given), options).sample()
    all_rows, group = table.all_rows, table.named.group
    if group is not None and "group" not in all_rows.keys:
        # Screening found this group column, and numbered only the rows with an outcome.
        groups = partition.group_numbers(given.all_rows.feature[group])
        keys = partition.with_group_key(all_rows.keys, groups)
        all_rows = replace(all_rows, named=table.named, keys=keys)
    return table, all_rows.repeated()


def _try_fold(
    table: Table, training: Table, held_out: Table, options: LearnOptions, sizes: bool
) -> list[Tally]:
    """Tally the held-out rows under the learned rules, and then under each of `SIZES` if asked."""
    alerts = table.constraints.alerts
    alerts = alerts and alerts.for_part(len(training), table.all_rows.response.rows)
    training = replace(training, constraints=replace(table.constraints, alerts=alerts)).labelled()
    if not len(training):
        raise _too_few_outcomes("to learn from")
    rows = MemoryDataset(training)
    with holding_notes():
        rule_sets = learn_sizes(rows, options, SIZES) if sizes else [learn(rows, options)]
    outcome = table.response.outcome
    mean = None if outcome.classes else outcome.level(table.response.statistics())
    tallies: dict[int, Tally] = {}
    for rule_set in rule_sets:
        if id(rule_set) not in tallies:  # the large sizes share one tree
            positions = fired(rule_set, held_out.feature, len(held_out.response))
            learned = rule_set.outcome
            with_actions = replace(outcome, actions=learned.actions, usual=learned.usual)
            response = replace(held_out.response, outcome=with_actions)
            tallies[id(rule_set)] = tally_rows(rule_set, positions, response, mean)
    return [tallies[id(rule_set)] for rule_set in rule_sets]


def _too_few_outcomes(purpose: str) -> RulegenError:
    return RulegenError(
        f"A fold has no rows with an outcome {purpose}. Give fewer {option_name('folds')}, or"
        " more rows with an outcome.",
        "folds",
    )


def _require_default_tree(options: LearnOptions) -> None:
    alerts = ("budget", "precision", "value", "start_from")
    for name in ("algorithm", "simplify", "max_rules", "bands", *alerts):
        if name in options.given:
            problem = f"prunes the default tree, so it does not go with {option_name(name)}."
            raise RulegenError(f"{option_label('sizes')} {problem}", "sizes")


def _measure(outcome: Outcome) -> str:
    """Name the score by which sizes are compared."""
    if not outcome.classes:
        return "deviance" if outcome.exposure else "r2"
    if outcome.costs:
        return "cost"
    return "accuracy" if outcome.positive is None else "auc"


def _size_curve(by_size: Sequence[Sequence[Tally]], measure: str) -> SizeCurve:
    """Summarise the folds of each of `SIZES`, up to the first size that no tree exceeds."""
    largest = max(len(tally.rule_set.rules) for tally in by_size[-1])
    points = []
    for size, tallies in zip(SIZES, by_size):
        labelled = [tally for tally in tallies if tally.sample.whole.rows]
        by_fold = (getattr(score([tally]), measure) for tally in labelled)
        scores = [value for value in by_fold if value is not None]
        if len(scores) < 2:
            problem = f"too few folds have a score. Use fewer {option_name('folds')}."
            raise RulegenError(f"{option_label('sizes')}: {problem}", "sizes")
        mean_rules = fmean(len(tally.rule_set.rules) for tally in tallies)
        standard_error = stdev(scores) / math.sqrt(len(scores))
        points.append(SizeScore(size, mean_rules, fmean(scores), standard_error))
        if size >= largest:
            break
    sign = -1 if measure in LOWER_IS_BETTER else 1
    best = max(points, key=lambda point: sign * point.score)
    close = [point for point in points if sign * (best.score - point.score) <= best.standard_error]
    return SizeCurve(measure, points, close[0].max_rules)
