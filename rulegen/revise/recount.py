"""The same rules and ids, with the figures of other rows."""

from dataclasses import replace

from rulegen.errors import RulegenError, note, some
from rulegen.formats.raw import RawTable
from rulegen.learner.counting import counted
from rulegen.learner.seen import without_outdated_flags
from rulegen.model.analysis.directions import reversals
from rulegen.model.counts import Counts
from rulegen.model.history.log import Changes, History
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.revise.rows import NewRows, in_memory


def recount(rule_set: RuleSet, raw: RawTable, reading: ReadOptions) -> RuleSet:
    rows = in_memory(rule_set, raw, reading, rule_set.used, needs_outcomes=False)
    new = recounted(with_new_classes(rule_set, rows), rows)
    note_figures(new, rows)
    return new


def recounted(rule_set: RuleSet, rows: NewRows) -> RuleSet:
    """Count the rules on these rows. Nobody has judged them there, so the baseline stays."""
    new = counted(without_outdated_flags(rule_set, rows.dataset), rows.dataset, audit=True)
    baseline = rule_set.baseline
    if not baseline and (present := new.as_baseline):  # no rule has ever been judged
        baseline = replace(present, counts=Counts(whole=new.whole))
    counts = replace(new.counts, recounted=True)
    return replace(new, counts=counts, history=replace(new.history, baseline=baseline))


def with_new_classes(rule_set: RuleSet, rows: NewRows) -> RuleSet:
    """Take in any class that only the new rows have."""
    outcome = rows.outcome
    if not (classes := outcome.classes[len(rule_set.outcome.classes) :]):
        return rule_set
    if outcome.positive is not None:
        raise RulegenError(
            f"{rows.source} has the new class {some(classes)}. Learn the rules again."
        )
    note(f"{rows.source} has the new class {some(classes)}.")
    if baseline := rule_set.history.baseline:
        baseline = replace(baseline, counts=baseline.counts.converted(outcome.widened))
    return replace(
        rule_set,
        outcome=outcome,
        counts=rule_set.counts.converted(outcome.widened),
        history=History(rule_set.history.events, baseline),
    )


def changes_between(old: RuleSet, new: RuleSet, rows: NewRows | None) -> Changes:
    by_position = rows.dataset.flows(old, new) if rows else {}
    flows = {
        (old.all_rules[before].id, new.all_rules[after].id): statistics
        for (before, after), statistics in by_position.items()
    }
    return Changes(old.fingerprint, old.snapshot, old.settings, flows=flows)


def note_figures(rule_set: RuleSet, rows: NewRows) -> None:
    """Point out rules that answer none of these rows, and directions that the rows go against."""
    for rule in rule_set.rules:
        if not (rule_set.volume(rule) or rule.is_fallback):
            nominal = (t for t in rule.when if rule_set.column[t.column].kind == "nominal")
            seen = ((test, rows.dataset.seen(test.column).values) for test in nominal)
            absent = [
                value for test, values in seen for value in test.values if value not in values
            ]
            cause = f", which never has {some(absent)}" if absent else ""
            note(f"{rule.id} answers no row of {rows.source}{cause}.")
    for reversal in reversals(rule_set, rule_set.outcome.HEADLINE):
        note(f"On {rows.source}, {reversal}")
