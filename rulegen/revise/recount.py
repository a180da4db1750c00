"""The same rules and ids, with the figures of other rows."""

from dataclasses import replace

from rulegen.errors import RulegenError, note, some
from rulegen.formats.raw import Raw
from rulegen.learner.counting import with_reach
from rulegen.model.analysis.directions import reversals
from rulegen.model.history.log import Baseline, Changes
from rulegen.model.outcomes.base import Statistics
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.revise.rows import NewRows, in_memory
from rulegen.scoring.recount import counted


def recount(rule_set: RuleSet, raw: Raw, reading: ReadOptions) -> RuleSet:
    rows = in_memory(rule_set, raw, reading, rule_set.used)
    new = recounted(with_new_classes(rule_set, rows), rows)
    note_figures(new, rows)
    return new


def recounted(rule_set: RuleSet, rows: NewRows) -> RuleSet:
    """Nobody has judged the rules on these rows, so the baseline stays."""
    new = with_reach(counted(rule_set, rows.dataset.tally), rows.dataset)
    baseline = rule_set.baseline or _unjudged(new)
    return replace(new, provenance=new.provenance._replace(recounted=True), kept_baseline=baseline)


def _unjudged(rule_set: RuleSet) -> Baseline | None:
    own = rule_set.own_baseline
    return own and own._replace(rules=tuple(replace(rule, evidence=None) for rule in own.rules))


def with_new_classes(rule_set: RuleSet, rows: NewRows) -> RuleSet:
    outcome = rows.outcome
    if not (new := outcome.classes[len(rule_set.outcome.classes) :]):
        return rule_set
    if outcome.positive is not None:
        raise RulegenError(f"{rows.source} has the new class {some(new)}. Learn the rules again.")
    note(f"{rows.source} has the new class {some(new)}.")

    def wide(evidence: Statistics | None) -> Statistics | None:
        return evidence and outcome.widened(evidence)

    if kept := rule_set.kept_baseline:
        rules = tuple(replace(rule, evidence=wide(rule.evidence)) for rule in kept.rules)
        kept = Baseline(outcome.widened(kept.whole), rules)
    whole = wide(rule_set.known_whole)
    return replace(
        rule_set, outcome=outcome, known_whole=whole, kept_baseline=kept, changes=None
    ).revised(
        lambda rule: replace(rule, evidence=wide(rule.evidence)),
        lambda node: node.spec._replace(evidence=wide(node.evidence)),
    )


def changes_between(old: RuleSet, new: RuleSet, rows: NewRows | None) -> Changes:
    found = rows.dataset.flows(old, new) if rows else {}
    flows = {(old.all_rules[j].id, new.all_rules[k].id): own for (j, k), own in found.items()}
    return Changes(old.fingerprint, old.all_rules, old.settings, flows=flows)


def note_figures(rule_set: RuleSet, rows: NewRows) -> None:
    for rule in rule_set.rules:
        if rule.evidence and not rule.evidence.rows and not rule.is_fallback:
            said = f"{rule.id} answers no row of {rows.source}"
            named = (t for t in rule.when if rule_set.column[t.column].kind == "nominal")
            seen = ((test, rows.dataset.seen(test.column).values) for test in named)
            absent = [v for test, values in seen for v in test.values if v not in values]
            note(f"{said}, which never has {some(absent)}." if absent else f"{said}.")
    for reversal in reversals(rule_set, rule_set.outcome.HEADLINE):
        note(f"On {rows.source}, {reversal}")
