"""Estimate what newly learned rules will score on new rows."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rulegen.check import measures
from rulegen.errors import RulegenError, holding_notes, progress
from rulegen.formats.raw import Array, RawTable
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.learner.induction import learn
from rulegen.learner.trees.shortlist import WIDE, shortlisted
from rulegen.model.expected import OF_ONE_CLASS, Expected, RareClass
from rulegen.model.outcomes.significance import wilson_interval
from rulegen.model.ruleset import RuleSet
from rulegen.options import LearnOptions, ReadOptions
from rulegen.scoring.inputs import labelled_response, saved_features
from rulegen.table import partition
from rulegen.table.features import Table
from rulegen.table.response import Response
from rulegen.table.sums import Amounts

FOLDS = 5
# From this many rows on, two thirds of them teach nearly as much as four fifths, and cost less.
MANY_ROWS, FOLDS_OF_MANY = 20_000, 3
ENOUGH_TESTED = 4_000  # rows, after which no further fold is learned
MOST_ROWS = 50_000  # a larger table is cross-validated on a sample
# With this many rows, and this many for each rule, the training score cannot be far off.
LARGE, ROWS_PER_RULE = 100_000, 500
# In a wide table with this many cells, folds choose among a shortlist of the columns.
MANY_CELLS = 2_000_000
# Folds share training rows, so their mean varies more than that of independent rows would.
WIDENING = 1.25
DOMINANT = 0.75  # beside a class with this share, every other is rare
RARE = 0.5  # so is a class with this part of an even share
# A rare class is reported only if it is among the commonest, and has enough rows to judge by.
MOST_CLASSES, FEWEST_RARE_ROWS = 5, 10
Z = 1.96


def estimate(rule_set: RuleSet, dataset: Dataset, options: LearnOptions) -> Expected | None:
    """Estimate the score of rules learned from this dataset. None if its rows cannot tell."""
    if rule_set.constraints.alerts:
        return of_alerts(rule_set)
    progress("estimating the score on new rows")
    with holding_notes():
        if isinstance(dataset, MemoryDataset) and _training_score_serves(rule_set, dataset.table):
            return _on_training_rows(rule_set, dataset.table)
        sample = _for_folds(rule_set, dataset, options)
        table = sample.table.take(sample.table.shuffled_rows()[:MOST_ROWS])
        # Folds may find splits that these rules lack, and would then promise too much.
        if len({rule.then for rule in rule_set.all_rules}) == 1 and "time" not in table.keys:
            return _on_training_rows(rule_set, table)
        if (bands := rule_set.constraints.bands) and rule_set.answered:
            bands = bands.for_labelled_rows(rule_set.outcome, rule_set.answered)
            table = replace(table, constraints=replace(table.constraints, bands=bands))
        try:
            return _cross_validated(rule_set, replace(sample, table=table), options)
        except RulegenError:  # an option, such as a first split, that a fold's rows cannot meet
            return None


def of_alerts(rule_set: RuleSet) -> Expected | None:
    """Restate the precision that was cross-validated when the alerts were chosen."""
    outlook, whole = rule_set.outlook, rule_set.whole
    if outlook.precision is None or outlook.low is None or outlook.high is None or not whole:
        return None
    figures = (outlook.precision, outlook.low, outlook.high, rule_set.outcome.level(whole))
    value, low, high, baseline = map(_rounded, figures)
    return Expected("precision", value, low, high, baseline, "cross-validation")


def on_holdout(
    rule_set: RuleSet, raw: RawTable, reading: ReadOptions, groups: dict[int, int] | None = None
) -> Expected | None:
    """Score rows that the rules never saw. `groups` has the group of each line."""
    with holding_notes():  # they are given when the holdout is counted
        raw, response = labelled_response(raw, rule_set, reading)
        features = saved_features(raw, rule_set, reading)
    keys = {"group": np.array([groups[line] for line in raw.lines.tolist()])} if groups else {}
    table = Table(list(features.values()), response, keys=keys)
    expected = _scored(rule_set, table, measures.answers_of(rule_set, table), "holdout")
    if expected and expected.rare and expected.rare.label not in rule_set.outcome.classes:
        return expected._replace(rare=None)  # a rule file can name only its own classes
    return expected


def _training_score_serves(rule_set: RuleSet, table: Table) -> bool:
    if "time" in table.keys:  # later rows may differ, however many rows there are
        return False
    pieces = len(np.unique(table.keys["group"])) if "group" in table.keys else len(table)
    return pieces >= max(LARGE, ROWS_PER_RULE * len(rule_set.rules))


def _for_folds(rule_set: RuleSet, dataset: Dataset, options: LearnOptions) -> MemoryDataset:
    """Return the dataset's sample, with the columns that its folds may choose from."""
    table = dataset.sample()
    sample = MemoryDataset(table)
    is_wide = len(table.features) >= WIDE and len(table) * len(table.features) >= MANY_CELLS
    is_default_tree = rule_set.tree and not find_algorithm(options.algorithm).textbook
    # A fold by time may share few rows with the table, and so prefer other columns.
    if not (is_wide and is_default_tree) or "time" in table.keys:
        return sample
    if not isinstance(dataset, MemoryDataset):  # a database's rivals are found on its sample
        dataset = sample
        with suppress(RulegenError):  # an option that the sample cannot meet
            learn(sample, options)
    return shortlisted(table, dataset.rivals | set(rule_set.tests)) if dataset.rivals else sample


def _on_training_rows(rule_set: RuleSet, table: Table) -> Expected | None:
    """Score the training rows. Unweighted classes need only their counts, which saves a pass."""
    outcome = rule_set.outcome
    needs_rows = not outcome.classes or outcome.weight or outcome.actions or "group" in table.keys
    if needs_rows or not rule_set.answered:
        return _scored(rule_set, table, measures.answers_of(rule_set, table), "training")
    cells = [
        (outcome.classes.index(then), label, count)
        for then, statistics in rule_set.answered
        for label, count in enumerate(statistics.sums)
        if count
    ]
    answers, labels, counts = map(np.array, zip(*cells))
    response = Response(outcome, labels, Amounts(count=counts.astype(float)))
    return _scored(rule_set, Table([], response), answers, "training")


def _cross_validated(
    rule_set: RuleSet, sample: MemoryDataset, options: LearnOptions
) -> Expected | None:
    """Learn folds, the latest first, until enough rows are tested."""
    table, tested, answers = sample.table, [], []
    count = FOLDS if len(table) < MANY_ROWS else FOLDS_OF_MANY
    for training, test in reversed(partition.possible_fold_rows(table, count, strict=True)):
        fold_rules = learn(replace(sample, table=table.take(training)), options)
        tested.append(test)
        answers.append(measures.answers_of(fold_rules, table.take(test)))
        if _evidence(table, np.concatenate(tested)) >= ENOUGH_TESTED:
            break
    if not tested:
        return None
    rows, fold_answers = np.concatenate(tested), np.concatenate(answers)
    if "time" in table.keys or len(rows) == len(table):
        return _scored(rule_set, table.take(rows), fold_answers, "cross-validation")
    return _less_optimism(rule_set, table, rows, fold_answers)


def _evidence(table: Table, rows: Array) -> int:
    return len(np.unique(table.keys["group"][rows])) if "group" in table.keys else len(rows)


def _less_optimism(
    rule_set: RuleSet, table: Table, rows: Array, fold_answers: Array
) -> Expected | None:
    """Lower the training score by what the tested rows lose when they are not learned from.

    That loss varies far less between rows than the score does, so a part of the table measures it.
    """
    part, measure = table.take(rows), measures.measure_of(rule_set)
    training = measures.ratio_of(table.response, measures.answers_of(rule_set, table), measure)
    before, after = training.take(rows), measures.ratio_of(part.response, fold_answers, measure)
    if training.value is None or before.value is None or after.value is None:
        return _scored(rule_set, part, fold_answers, "cross-validation")
    influence = training.influence
    influence[rows] += after.influence - before.influence
    value = training.value - (before.value - after.value)
    error = WIDENING * measures.standard_error(influence, table)
    evidence = measures.effective_rows(training.denominator, table)
    expected = _with_range(table, measure, value, error, evidence, "cross-validation")
    return expected._replace(rare=_rare_class(part, fold_answers, measure))


def _scored(rule_set: RuleSet, table: Table, answers: Array, method: str) -> Expected | None:
    measure = measures.measure_of(rule_set)
    ratio = measures.ratio_of(table.response, answers, measure)
    if ratio.value is None:
        return None
    error = measures.standard_error(ratio.influence, table)
    error *= 1 if method == "holdout" else WIDENING
    evidence = measures.effective_rows(ratio.denominator, table)
    expected = _with_range(table, measure, ratio.value, error, evidence, method)
    return expected._replace(rare=_rare_class(table, answers, measure))


def _with_range(
    table: Table, measure: str, value: float, error: float, rows: float, method: str
) -> Expected:
    """Add the range and the baseline. `rows` sets the range of a share that shows no error."""
    if measure in ("accuracy", *OF_ONE_CLASS):
        value = min(max(value, 0.0), 1.0)
        if 0 < value < 1 and error > 0:
            rows = min(table.response.rows, value * (1 - value) / error**2)
        low, high = wilson_interval(value * rows, rows)
        high = min(high, 1.0)
    elif measure == "r2":
        value = min(value, 1.0)
        low, high = _loss_range(1 - value, error)
        low, high = 1 - high, 1 - low
    else:
        value = max(value, 0.0)
        low, high = _loss_range(value, error)
    baseline = measures.baseline_of(table.response, measure)
    value, low, high, baseline = map(_rounded, (value, low, high, baseline))
    return Expected(measure, value, low, high, baseline, method)


def _loss_range(loss: float, error: float) -> tuple[float, float]:
    """Return a loss's 95% range on a log scale, as a few large errors make it lopsided."""
    factor = math.exp(min(Z * error / loss, 10)) if loss else 1
    return loss / factor, loss * factor


def _rare_class(table: Table, answers: Array, measure: str) -> RareClass | None:
    """Return the largest rare class that the rules mostly miss, or else the largest rare class."""
    response = table.response
    if measure != "accuracy":
        return None
    weights = measures.weights_of(response)
    sizes = np.bincount(response.labels, weights)
    sizes_found = np.bincount(response.labels, weights * (answers == response.labels))
    rare_classes = [
        RareClass(response.outcome.classes[label], _rounded(sizes_found[label] / sizes[label]))
        for label in _rare_labels(sizes, np.bincount(response.labels, response.amounts.count))
    ]
    missed = [rare for rare in rare_classes if rare.is_mostly_missed]
    return next(iter(missed or rare_classes), None)


def _rare_labels(sizes: Array, rows: Array) -> list[int]:
    """Return the rare classes that are large enough to report, the largest first."""
    labels = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_CLASSES)]
    shares = sizes / sizes.sum()
    has_dominant_class = shares.max() >= DOMINANT
    rare_share = RARE / np.count_nonzero(sizes)
    return [
        int(label)
        for label in labels[1:]
        if (has_dominant_class or shares[label] <= rare_share)
        and (label == labels[1] or rows[label] >= FEWEST_RARE_ROWS)
    ]


def _rounded(figure: float) -> float:
    """Keep six digits, so that the order in which rows were summed has no say."""
    return float(f"{round(figure, 12):.6g}") + 0.0
