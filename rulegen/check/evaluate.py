"""Scores and drift, on saved rules or by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from rulegen.check import sizes as by_size
from rulegen.check.observation import Causes, Observed, commonest, observe
from rulegen.emit.wording import describe_breach
from rulegen.errors import RulegenError, holding_notes, progress
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.induction import learn, learn_sizes, screen
from rulegen.model.analysis.drift import Drift
from rulegen.model.outcomes.base import Sample, Statistics, total
from rulegen.model.outcomes.rate import Rate
from rulegen.model.outcomes.significance import auc
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet, audit_figures
from rulegen.options import LearnOptions
from rulegen.report.evaluation import Report, Scored, evaluation_text
from rulegen.report.findings import findings
from rulegen.table import partition
from rulegen.table.features import Table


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
    table: Table,
    options: LearnOptions,
    folds: int,
    target_by_default: bool,
    source: str,
    sizes: bool = False,
) -> Evaluation:
    if not 2 <= folds <= table.response.rows:
        raise RulegenError(
            f"--folds must be from 2 to the number of rows, {table.response.rows:,}."
        )
    if sizes:
        by_size.check(options)
    sized: list[list[tuple[int, Report]]] = []
    table, seen = screen(MemoryDataset(table), options).sample(), []
    outcome = table.response.outcome
    mean = None if outcome.classes else outcome.level(table.response.statistics())
    for k, (training, held_out) in enumerate(partition.folds(table, folds), 1):
        progress(f"cross-validating: fold {k} of {folds}")
        with holding_notes():
            rows = MemoryDataset(_with_its_share(training, table))
            found = learn_sizes(rows, options, by_size.SIZES) if sizes else [learn(rows, options)]
        observed = {id(own): own for own in found}  # large sizes share one tree
        results = {
            k: observe(own, held_out.feature, held_out.response, mean)
            for k, own in observed.items()
        }
        seen.append(results[id(found[0])])
        sized.append([(len(own.rules), scores([results[id(own)]])) for own in found[1:]])
    report = {
        "target": table.response.outcome.target,
        "target_by_default": target_by_default,
        "folds": folds,
        "folds_by": next((key for key in ("time", "group") if key in table.keys), "row"),
        "mean_rules": fmean(len(part.rule_set.body.listed) for part in seen),
    }
    report |= by_size.summary(sized, outcome) if sizes else {}
    sample = Sample(seen[0].outcome, [each for part in seen for each in part.answered])
    return Evaluation(report | scores(seen), Scored(source, sample))


def _with_its_share(part: Table, table: Table) -> Table:
    """Of a budget in rows."""
    limits = table.constraints.alerts and table.constraints.alerts.for_part(len(part), len(table))
    return replace(part, constraints=replace(part.constraints, alerts=limits))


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
        basis = seen.rule_set.counts.statistics[rule.id] if seen.rule_set.rows(rule) else whole
        return outcome.shares(basis)[outcome.classes[1]]

    weights = zip(seen.rule_set.all_rules, map(outcome.weights, seen.evidence))
    return auc((score(rule), float(no), float(yes)) for rule, (no, yes) in weights)


def evaluate(seen: Observed) -> Evaluation:
    rule_set, outcome = seen.rule_set, seen.rule_set.outcome
    # A weighted mean cannot be made a plain one.
    is_comparable = seen.labelled and not (seen.lacking and not outcome.classes)
    drift = Drift(rule_set.as_baseline, outcome, seen.outcome, seen.evidence, is_comparable)
    rules = [_then_and_now(*pair, seen, drift) for pair in zip(rule_set.body.listed, seen.evidence)]
    for own, rule, reach in zip(rules, rule_set.rules, seen.reaches):
        own |= audit_figures(rule, reach, seen.outcome, drift.whole) if seen.labelled else {}
        own |= {"matches": reach.matches.rows, "changed_if_dropped": reach.changed.rows}
    fallbacks = {
        "rows": seen.fallen,
        "drift": drift.in_fallen(seen.fallen),
        "causes": _listed(seen.causes),
        "by_default": rule_set.body.ends_in_default,
    }
    report = {
        "target": outcome.target,
        "fingerprint": rule_set.fingerprint,
        "rows": drift.whole.rows,
    }
    if seen.labelled:
        report |= scores([seen])
    report |= _of_alerts(seen)
    report |= outcome.scores_then(rule_set.answered)
    drifted = fallbacks["drift"] or any(rule["drift"] for rule in rules)
    report |= {"rules": rules, "fallbacks": fallbacks, "drift": drifted}
    if seen.novel:
        report["new_values"] = {"rows": seen.novel.rows, "causes": _listed(seen.novel.causes)}
    report |= {"lacking_weight": seen.lacking} if seen.lacking else {}
    report |= {"move": move} if is_comparable and (move := _move(rules, seen)) else {}
    report["findings"] = findings(_as_seen(seen), judged=seen.labelled)
    sample = Sample(seen.outcome, seen.answered) if seen.labelled else None
    return Evaluation(report, Scored(seen.source, sample, rule_set))


def _listed(causes: Causes) -> list[Report]:
    found = commonest(causes)[:100]
    return [{"column": column, "value": value, "rows": n} for (column, value), n in found]


def _move(rules: Sequence[Report], seen: Observed) -> Report:
    """Of the headline figure over the rules that had rows: what the mix explains, and the rest."""
    figure = seen.rule_set.outcome.HEADLINE
    known = [own for own in rules if own[f"{figure}_then"] is not None and own["coverage_then"]]

    def mean(values: str, shares: str) -> float:
        parts = [own for own in known if own[shares]]
        return fmean([own[values] for own in parts], [own[shares] for own in parts])

    if not any(own["coverage"] for own in known):
        return {}
    before, now = mean(f"{figure}_then", "coverage_then"), mean(figure, "coverage")
    mixed = mean(f"{figure}_then", "coverage")
    return {
        "figure": figure,
        "then": before,
        "now": now,
        "mix": mixed - before,
        "rates": now - mixed,
    }


def _as_seen(seen: Observed) -> RuleSet:
    """A list with the figures of these rows."""
    if (saved := seen.rule_set).tree:
        return saved
    recounted = replace(saved, outcome=seen.outcome).with_statistics(seen.evidence)
    audit = dict(zip((rule.id for rule in saved.rules), seen.reaches))
    return replace(recounted, counts=replace(recounted.counts, audit=audit))


def _of_alerts(seen: Observed) -> Report:
    """How many there are is known even where the outcomes are not."""
    if not isinstance(outcome := seen.rule_set.outcome, Rate):
        return {}
    flagged, whole = outcome.flagged(seen.answered), total(seen.evidence)
    found: Report = {"alerts": flagged.rows, "flagged": seen.outcome.coverage(flagged, whole)}
    if seen.labelled and seen.rule_set.task.has_limits:
        found["breaches"] = list(map(describe_breach, seen.rule_set.breaches(seen.answered)))
    pairs = zip(seen.rule_set.rules, seen.reaches)
    if values := [
        own.value for rule, own in pairs if own.value is not None and outcome.flags(rule.then)
    ]:
        found["value_caught"] = round(sum(values), 9)
    return found


def _then_and_now(rule: Rule, evidence: Statistics, seen: Observed, drift: Drift) -> Report:
    saved, outcome, whole = seen.rule_set, seen.outcome, drift.whole
    then = saved.figures(rule)
    now = outcome.figures(rule.then, evidence, whole) if seen.labelled else {}
    found: Report = {"id": rule.id, "then": rule.then, "rows": evidence.rows}
    if saved.outcome.classes:
        found["correct"] = None if outcome.is_action(rule.then) else now.get("correct")
    now["coverage"] = outcome.coverage(evidence, whole)
    answer = "accuracy" if saved.outcome.classes else "mean"
    for figure in dict.fromkeys(("coverage", answer, saved.outcome.HEADLINE)):
        found |= {f"{figure}_then": then.get(figure), figure: now.get(figure)}
    found |= {"outcomes": now["outcomes"]} if "outcomes" in now else {}
    moved = {"coverage": drift.in_coverage(rule.id), answer: drift.in_headline(rule.id)}
    return found | {"drift": [what for what in moved if moved[what]]}
