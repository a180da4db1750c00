"""An evaluation as the dict that `evaluate` writes as JSON or CSV. Its keys are public."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rulegen.check.cross_validation import CrossValidation
from rulegen.check.decisions import Decision
from rulegen.check.observation import UnusualRows
from rulegen.check.review import Review, RuleReview
from rulegen.check.scores import ClassScores, Evaluation
from rulegen.emit.task_wording import describe_breach
from rulegen.model.outcomes.base import Outcome
from rulegen.model.ruleset import audit_figures
from rulegen.report import layout
from rulegen.report.findings import describe_findings

MOST_CAUSES = 100


def as_dict(result: CrossValidation | Review) -> dict[str, Any]:
    return _review(result) if isinstance(result, Review) else _cross_validation(result)


def as_csv(result: CrossValidation | Review) -> str:
    """Write the table of rules, or else that of sizes, under their keys in the JSON."""
    if isinstance(result, Review):
        rules = as_dict(result)["rules"]
        records = [record | {"drift": " ".join(record["drift"])} for record in rules]
    else:
        records = as_dict(result)["sizes"]
    keys = dict.fromkeys(key for record in records for key in record if "outcomes" not in key)
    return layout.as_csv([list(keys), *([record.get(key) for key in keys] for record in records)])


def _cross_validation(result: CrossValidation) -> dict[str, Any]:
    keys = "target", "target_by_default", "folds", "folds_by", "mean_rules"
    figures = {key: getattr(result, key) for key in keys}
    if curve := result.sizes:
        figures["sizes"] = list(map(asdict, curve.points))
        figures |= {"sizes_measure": curve.measure, "suggested_size": curve.suggested}
    assert result.sample
    figures["decisions"] = _decisions(result.sample.outcome, result.decisions)
    return figures | _scores(result)


def _decisions(outcome: Outcome, decisions: Sequence[Decision]) -> list[dict[str, Any]]:
    keys = ["then", "rows", "share", "unlabelled"]
    if outcome.positive is not None:
        keys += ["cases", "rate"]
    elif not outcome.classes:
        keys.append("mean")
    records = [{key: getattr(decision, key) for key in keys} for decision in decisions]
    if outcome.classes and outcome.positive is None:
        for record, decision in zip(records, decisions):
            record["counts"] = list(outcome.counts(decision.statistics))
    return records


def _periods(review: Review) -> list[dict[str, Any]]:
    return [
        {
            "period": period.name,
            "rows": period.statistics.volume,
            "unlabelled": period.statistics.unlabelled,
            "decisions": _decisions(review.all_rows.outcome, period.decisions),
            "psi": period.psi,
            "drift": period.shifted,
        }
        for period in review.periods
    ]


def _scores(result: Evaluation) -> dict[str, Any]:
    figures: dict[str, Any] = {"rows": result.rows}
    if result.sample and result.sample.outcome.weight:
        figures["weight"] = result.sample.outcome.weight
    if scores := result.scores:
        figures |= vars(scores)
    if isinstance(scores, ClassScores):
        keys = "class", "rows", "precision", "recall"
        figures["per_class"] = [dict(zip(keys, row)) for row in scores.per_class]
        if not scores.actions:
            del figures["actions"]
        if scores.cost is None:
            del figures["cost"], figures["baseline_cost"], figures["cheapest"]
    if result.alerts:
        figures |= asdict(result.alerts)
        if not scores:
            del figures["precision"], figures["caught"]
    return figures


def _review(review: Review) -> dict[str, Any]:
    rule_set = review.rule_set
    figures = {"target": review.target, "fingerprint": rule_set.fingerprint} | _scores(review)
    figures["unlabelled"] = review.unlabelled
    figures["decisions"] = _decisions(review.all_rows.outcome, review.decisions)
    if review.periods:
        figures |= {"days": review.days, "periods": _periods(review)}
    if review.breaches is not None:
        figures["breaches"] = list(map(describe_breach, review.breaches))
    if review.value_caught is not None:
        figures["value_caught"] = review.value_caught
    figures["accuracy_then" if rule_set.outcome.classes else "r2_then"] = review.score_before
    figures["rules"] = _rules(review)
    figures["fallbacks"] = {
        "rows": review.fallen.rows,
        "drift": review.fallen_drifted,
        "causes": _causes(review.fallen),
        "by_default": rule_set.body.ends_in_default,
    }
    figures["drift"] = review.drifted
    figures["unjudged"] = review.unjudged
    figures["new_values"] = {"rows": review.novel.rows, "causes": _causes(review.novel)}
    if review.lacking_weight:
        figures["lacking_weight"] = review.lacking_weight
    if review.move:
        figures["move"] = asdict(review.move)
    return figures | {"findings": describe_findings(review.findings)}


def _causes(fallen: UnusualRows) -> list[dict[str, Any]]:
    return [cause._asdict() for cause in fallen.commonest[:MOST_CAUSES]]


def _rules(review: Review) -> list[dict[str, Any]]:
    saved, sample = review.rule_set.outcome, review.sample
    whole = sample and sample.whole
    # The JSON gives a rate's accuracy too, and calls a drift in the rate one in accuracy.
    answer = "accuracy" if saved.classes else "mean"

    def record(reviewed: RuleReview) -> dict[str, Any]:
        rule, rows, audit = reviewed.rule, reviewed.statistics, reviewed.audit
        before, now, audited = review.rule_set.figures(rule), {}, {}
        if sample and whole:
            now = sample.outcome.figures(rule.then, rows, whole)
            audited = audit_figures(rule, audit, sample.outcome, whole)
        now["coverage"] = reviewed.coverage.now
        figures: dict[str, Any] = {"id": rule.id, "then": rule.then, "rows": rows.volume}
        if saved.classes:
            is_judged = sample and not sample.outcome.is_action(rule.then)
            figures["correct"] = now["correct"] if is_judged else None
        for name in ("coverage", answer, saved.HEADLINE):
            figures |= {f"{name}_then": before.get(name), name: now.get(name)}
        if "outcomes" in now:
            figures["outcomes"] = now["outcomes"]
        changes = {"coverage": reviewed.coverage, answer: reviewed.headline}
        figures["drift"] = [name for name, change in changes.items() if change.drifted]
        if audit:
            audited |= {"matches": audit.matches.volume, "changed_if_dropped": audit.changed.volume}
        return figures | audited | {"unlabelled": rows.unlabelled}

    return list(map(record, review.rules))
