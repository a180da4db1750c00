"""Scores and drift, on saved rules or by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from rulegen.check.observation import Observed, commonest, observe
from rulegen.errors import RulegenError, progress, quietly
from rulegen.learner.dataset import MemoryDataset
from rulegen.learner.induction import learn, screen
from rulegen.model.outcomes.base import Evidence, Sample, total
from rulegen.model.rules import Rule
from rulegen.model.statistics import auc, fisher_test
from rulegen.options import LearnOptions
from rulegen.report.evaluation import Report, Scored, evaluation_text
from rulegen.table.features import Table

ALARM = 0.01  # the chance of any false alarm in one report


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Prints as its report."""

    figures: Report  # what `evaluate --json` prints
    _scored: Scored

    def html(self) -> str:
        """The page for a review."""
        from rulegen.report.page import health

        return health.html(self.figures, self._scored)

    def __repr__(self) -> str:
        return evaluation_text(self.figures)


def cross_validate(
    table: Table, options: LearnOptions, folds: int, target_by_default: bool, source: str
) -> Evaluation:
    if not 2 <= folds <= table.response.rows:
        raise RulegenError(
            f"--folds must be from 2 to the number of rows, {table.response.rows:,}."
        )
    table, seen = screen(MemoryDataset(table), options).sample(), []
    outcome = table.response.outcome
    mean = None if outcome.classes else outcome.level(table.response.evidence())
    for k, (training, held_out) in enumerate(table.folds(folds), 1):
        progress(f"cross-validating: fold {k} of {folds}")
        with quietly():
            rule_set = learn(MemoryDataset(training), options)
        seen.append(observe(rule_set, held_out.feature, held_out.response, mean))
    report = {
        "target": table.response.outcome.target,
        "target_by_default": target_by_default,
        "folds": folds,
        "mean_rules": fmean(len(part.rule_set.body.listed) for part in seen),
    }
    sample = Sample(seen[0].outcome, [each for part in seen for each in part.answered])
    return Evaluation(report | scores(seen), Scored(source, sample))


def scores(parts: Sequence[Observed]) -> Report:
    """Of all the folds together."""
    outcome, answered = parts[0].outcome, [each for part in parts for each in part.answered]
    found: Report = {"rows": sum(evidence.rows for _, evidence in answered)}
    if outcome.weight:
        found["weight"] = outcome.weight
    if outcome.classes:
        areas = [area for part in parts if (area := _area(part)) is not None]
        found["auc"] = fmean(areas) if areas else None
    return found | outcome.scores(answered, list(map(sum, zip(*(part.losses for part in parts)))))


def _area(seen: Observed) -> float | None:
    outcome, whole = seen.outcome, seen.rule_set.whole
    if not (
        whole and whole.rows and len(seen.rule_set.outcome.classes) == len(outcome.classes) == 2
    ):
        return None

    def score(rule: Rule) -> float:
        basis = rule.evidence if rule.evidence and rule.evidence.rows else whole
        return outcome.shares(basis)[outcome.classes[1]]

    weights = zip(seen.rule_set.all_rules, map(outcome.weights, seen.evidence))
    return auc((score(rule), float(no), float(yes)) for rule, (no, yes) in weights)


def evaluate(seen: Observed) -> Evaluation:
    rule_set, whole = seen.rule_set, total(seen.evidence)
    outcome, listed, answered = rule_set.outcome, rule_set.body.listed, rule_set.body.answered
    # Bonferroni's correction: each rule's coverage and answer, and the fallbacks' coverage.
    level = ALARM / (len(listed) * (2 if seen.labelled else 1) + 1)
    rules = [_then_and_now(r, own, whole, seen, level) for r, own in zip(listed, seen.evidence)]
    fallbacks = _fallbacks(seen, whole.rows, level)
    report = {"target": outcome.target, "fingerprint": rule_set.fingerprint, "rows": whole.rows}
    if seen.labelled:
        report |= scores([seen])
    report |= outcome.scores_then(answered)
    drift = fallbacks["drift"] or any(rule["drift"] for rule in rules)
    report |= {"rules": rules, "fallbacks": fallbacks, "drift": drift}
    sample = Sample(seen.outcome, seen.answered) if seen.labelled else None
    return Evaluation(report, Scored(seen.source, sample, rule_set))


def _fallbacks(seen: Observed, rows: int, level: float) -> Report:
    rule_set, fallen, drift = seen.rule_set, seen.fallen, False
    if rule_set.whole and (rule_set.surprises or not rule_set.body.ordered):
        counted = sum(rule.evidence.rows for rule in rule_set.rules if rule.evidence)
        fallen_then = (
            rule_set.whole.rows - counted if rule_set.body.answered and rule_set.tree else 0
        )
        drift = fisher_test(fallen_then, rule_set.whole.rows, fallen, rows) < level
    causes = commonest(seen.causes)
    listed = [{"column": column, "value": value, "rows": n} for (column, value), n in causes[:100]]
    return {
        "rows": fallen,
        "drift": drift,
        "causes": listed,
        "by_default": rule_set.ends_in_default,
    }


def _then_and_now(
    rule: Rule, evidence: Evidence, whole: Evidence, seen: Observed, level: float
) -> Report:
    saved, outcome, chances = seen.rule_set, seen.outcome, {}
    then = saved.figures(rule)
    now = outcome.figures(rule.then, evidence, whole) if seen.labelled else {}
    found: Report = {"id": rule.id, "then": rule.then, "rows": evidence.rows}
    if saved.outcome.classes:
        found["correct"] = now.get("correct")
    now["coverage"] = outcome.coverage(evidence, whole)
    answer = "accuracy" if saved.outcome.classes else "mean"
    for figure in dict.fromkeys(("coverage", answer, saved.outcome.HEADLINE)):
        found |= {f"{figure}_then": then.get(figure), figure: now.get(figure)}
    if rule.evidence and saved.whole:
        n, m = saved.outcome.effective_rows(saved.whole), outcome.effective_rows(whole)
        chances["coverage"] = fisher_test(then["coverage"] * n, n, now["coverage"] * m, m)
        if seen.labelled and rule.evidence.rows and evidence.rows:
            chances[answer] = outcome.chance(rule.then, outcome.widened(rule.evidence), evidence)
    return found | {"drift": [what for what, chance in chances.items() if chance < level]}
