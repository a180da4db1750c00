"""Scores and drift, as the plain data that `evaluate --json` prints."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from rulegen.check.observe import Observed, has_fallbacks, observe
from rulegen.check.statistics import auc, chance
from rulegen.data.table import Table
from rulegen.errors import RulegenError, progress, quietly
from rulegen.learner.learn import learn_prepared, prepare
from rulegen.learner.memory import MemoryDataset
from rulegen.learner.options import Options
from rulegen.model.rules import Rule, RuleSet

Report = dict[str, Any]
# The chance of any false alarm in one report.
ALARM = 0.01


def cross_validate(table: Table, options: Options, folds: int) -> Report:
    if not 2 <= folds <= len(table):
        raise RulegenError(f"--folds must be from 2 to the number of rows, {len(table):,}.")
    dataset, options = prepare(MemoryDataset(table), options)
    table = dataset.sample()
    fold, seen = table.folds(folds), []
    for k in range(folds):
        progress(f"cross-validating: fold {k + 1} of {folds}")
        with quietly():
            rule_set = learn_prepared(MemoryDataset(table.take(np.flatnonzero(fold != k))), options)
        held = table.take(np.flatnonzero(fold == k))
        seen.append(observe(rule_set, held.feature, list(table.classes), held.labels))
    return {
        "target": table.target,
        "target_by_default": table.target_by_default,
        "folds": folds,
        "mean_rules": fmean(len(part.rule_set.answering) for part in seen),
        **_scores(seen),
    }


def evaluate(seen: Observed) -> Report:
    rule_set, rows = seen.rule_set, sum(map(sum, seen.counts))
    report = {"target": rule_set.target, "fingerprint": rule_set.fingerprint, "rows": rows}
    rules = [_then_and_now(rule, seen, rows) for rule in rule_set.answering]
    fallen = sum(map(sum, seen.counts[len(rule_set.rules) :])) * has_fallbacks(rule_set)
    causes = sorted(seen.causes.items(), key=lambda item: (-item[1], repr(item[0])))
    unusual = (
        bool(rule_set.totals)
        and not rule_set.ordered
        and chance(
            sum(rule_set.totals or ()) - sum(sum(r.counts or ()) for r in rule_set.rules),
            sum(rule_set.totals or ()),
            fallen,
            rows,
        )
        < ALARM / _tests(seen)
    )
    return {
        **report,
        **(_scores([seen]) if seen.classes else {}),
        "accuracy_then": rule_set.accuracy,
        "rules": rules,
        "fallbacks": {
            "rows": fallen,
            "drift": unusual,
            "causes": [{"column": c, "value": v, "rows": n} for (c, v), n in causes[:100]],
        },
        "drift": unusual or any(rule["drift"] for rule in rules),
    }


def _tests(seen: Observed) -> int:
    return len(seen.rule_set.answering) * (2 if seen.classes else 1) + 1


def _then_and_now(rule: Rule, seen: Observed, rows: int) -> Report:
    rule_set, counts = seen.rule_set, seen.by_id[rule.id]
    then, own = rule_set.figures(rule), sum(counts)
    correct = counts[rule_set.classes.index(rule.then)] if seen.classes else None
    chances = {}
    if then and rule_set.totals:
        chances["coverage"] = chance(then.rows, sum(rule_set.totals), own, rows)
        if correct is not None:
            chances["accuracy"] = chance(then.correct, then.rows, correct, own)
    return {
        "id": rule.id,
        "then": rule.then,
        "rows": own,
        "correct": correct,
        "coverage_then": then and then.coverage,
        "coverage": own / rows,
        "accuracy_then": then and then.accuracy,
        "accuracy": correct / own if own and correct is not None else None,
        "drift": [what for what, p in chances.items() if p < ALARM / _tests(seen)],
    }


def _scores(parts: Sequence[Observed]) -> Report:
    classes = parts[0].classes
    confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
    for part in parts:
        for rule, counts in zip(part.rule_set.everything, part.counts):
            confusion[:, classes.index(rule.then)] += counts
    actual, predicted, right = (
        n.tolist() for n in (confusion.sum(1), confusion.sum(0), confusion.diagonal())
    )
    areas = (
        [area for part in parts if (area := _area(part)) is not None] if len(classes) == 2 else []
    )
    return {
        "rows": sum(actual),
        "accuracy": sum(right) / sum(actual),
        "baseline": max(actual) / sum(actual),
        "majority": classes[actual.index(max(actual))],
        "positive": parts[0].rule_set.positive,
        "auc": fmean(areas) if areas else None,
        "classes": classes,
        "confusion": confusion.tolist(),
        "per_class": [
            {
                "class": label,
                "rows": n,
                "precision": hits / said if said else None,
                "recall": hits / n if n else None,
            }
            for label, n, said, hits in zip(classes, actual, predicted, right)
        ],
    }


def _area(seen: Observed) -> float | None:
    rule_set: RuleSet = seen.rule_set
    if rule_set.totals is None or len(rule_set.classes) != 2:
        return None

    def score(rule: Rule) -> float:
        counts = rule.counts if rule.counts and any(rule.counts) else rule_set.totals or ()
        return counts[1] / max(sum(counts), 1)

    return auc((score(rule), n[0], n[1]) for rule, n in zip(rule_set.everything, seen.counts))
