"""Scores and drift, on saved rules or by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from rulegen.check.observe import Observed, observe
from rulegen.check.statistics import auc, fisher_test
from rulegen.data.table import Table
from rulegen.errors import RulegenError, progress, quietly
from rulegen.learner.dataset import MemoryDataset
from rulegen.learner.learn import learn, screen
from rulegen.model.outcomes import Classes, Evidence, total
from rulegen.model.rules import Rule
from rulegen.options import LearnOptions
from rulegen.report.evaluation import Report, evaluation_text

ALARM = 0.01  # the chance of any false alarm in one report


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Prints as its report."""

    figures: Report  # what `evaluate --json` prints

    def __repr__(self) -> str:
        return evaluation_text(self.figures)


def cross_validate(
    table: Table, options: LearnOptions, folds: int, target_by_default: bool
) -> Evaluation:
    if not 2 <= folds <= len(table):
        raise RulegenError(f"--folds must be from 2 to the number of rows, {len(table):,}.")
    table, seen = screen(MemoryDataset(table), options).sample(), []
    for k, (training, held_out) in enumerate(table.folds(folds), 1):
        progress(f"cross-validating: fold {k} of {folds}")
        with quietly():
            rule_set = learn(MemoryDataset(training), options)
        seen.append(observe(rule_set, held_out.feature, held_out.targets))
    report = {
        "target": table.targets.outcome.target,
        "target_by_default": target_by_default,
        "folds": folds,
        "mean_rules": fmean(len(part.rule_set.body.listed) for part in seen),
    }
    return Evaluation(report | _scores(seen))


def evaluate(seen: Observed) -> Evaluation:
    rule_set, whole = seen.rule_set, total(seen.evidence)
    outcome, listed, answered = rule_set.outcome, rule_set.body.listed, rule_set.body.answered
    assert isinstance(outcome, Classes)
    # Bonferroni's correction: each rule's coverage and accuracy, and the fallbacks' coverage.
    level = ALARM / (len(listed) * (2 if seen.outcome else 1) + 1)
    rules = [_then_and_now(r, own, whole, seen, level) for r, own in zip(listed, seen.evidence)]
    fallbacks = _fallbacks(seen, whole.rows, level)
    report = {"target": outcome.target, "fingerprint": rule_set.fingerprint, "rows": whole.rows}
    if seen.outcome:
        report |= _scores([seen])
    report |= {
        "accuracy_then": outcome.accuracy(answered) if answered else None,
        "rules": rules,
        "fallbacks": fallbacks,
        "drift": fallbacks["drift"] or any(rule["drift"] for rule in rules),
    }
    return Evaluation(report)


def _fallbacks(seen: Observed, rows: int, level: float) -> Report:
    rule_set, fallen, drift = seen.rule_set, 0, False
    if not rule_set.ends_in_default:
        fallen = sum(own.rows for own in seen.evidence[len(rule_set.rules) :])
    if rule_set.whole and not rule_set.body.ordered:
        fallen_then = rule_set.whole.rows - sum(
            r.evidence.rows for r in rule_set.rules if r.evidence
        )
        drift = fisher_test(fallen_then, rule_set.whole.rows, fallen, rows) < level
    causes = sorted(seen.causes.items(), key=lambda item: (-item[1], repr(item[0])))
    listed = [{"column": column, "value": value, "rows": n} for (column, value), n in causes[:100]]
    return {"rows": fallen, "drift": drift, "causes": listed}


def _then_and_now(
    rule: Rule, evidence: Evidence, whole: Evidence, seen: Observed, level: float
) -> Report:
    then, chances = seen.rule_set.figures(rule), {}
    now = seen.outcome.figures(rule.then, evidence, whole) if seen.outcome else {}
    if then and seen.rule_set.whole:
        rows_then = seen.rule_set.whole.rows
        chances["coverage"] = fisher_test(then["rows"], rows_then, evidence.rows, whole.rows)
    if then and now:
        chances["accuracy"] = fisher_test(
            then["correct"], then["rows"], now["correct"], now["rows"]
        )
    return {
        "id": rule.id,
        "then": rule.then,
        "rows": evidence.rows,
        "correct": now.get("correct"),
        "coverage_then": then.get("coverage"),
        "coverage": evidence.rows / whole.rows,
        "accuracy_then": then.get("accuracy"),
        "accuracy": now.get("accuracy"),
        "drift": [what for what, chance in chances.items() if chance < level],
    }


def _scores(parts: Sequence[Observed]) -> dict[str, Any]:
    outcome, answered = parts[0].outcome, [each for part in parts for each in part.answered]
    assert isinstance(outcome, Classes)
    classes, confusion = list(outcome.classes), outcome.confusion(answered)
    actual, predicted = list(map(sum, confusion)), list(map(sum, zip(*confusion)))
    areas = [area for part in parts if (area := _area(part, outcome)) is not None]
    return {
        "rows": sum(actual),
        "accuracy": outcome.accuracy(answered),
        "baseline": max(actual) / sum(actual),
        "majority": classes[actual.index(max(actual))],
        "positive": getattr(outcome, "positive", None),
        "auc": fmean(areas) if areas else None,
        "classes": classes,
        "confusion": confusion,
        "per_class": [
            {
                "class": label,
                "rows": actual[j],
                "precision": confusion[j][j] / predicted[j] if predicted[j] else None,
                "recall": confusion[j][j] / actual[j] if actual[j] else None,
            }
            for j, label in enumerate(classes)
        ],
    }


def _area(seen: Observed, outcome: Classes) -> float | None:
    whole = seen.rule_set.whole
    if not (whole and whole.rows) or len(outcome.classes) != 2:
        return None

    def score(rule: Rule) -> float:
        evidence = rule.evidence if rule.evidence and rule.evidence.rows else whole
        return outcome.shares(evidence).get(outcome.classes[1], 0)

    counts = map(outcome.counts, seen.evidence)
    return auc((score(rule), n[0], n[1]) for rule, n in zip(seen.rule_set.all_rules, counts))
