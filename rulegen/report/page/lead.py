"""The sentences that open a page."""

import os
from collections.abc import Sequence

from rulegen.emit import captions
from rulegen.emit.wording import wording
from rulegen.errors import plural
from rulegen.model.language.words import first_few, percent, printable, word
from rulegen.model.outcomes.base import Sample
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask
from rulegen.report.hand_edits import removals
from rulegen.report.listing import Entry
from rulegen.report.page.scorecard import fit
from rulegen.report.ranking import top_remark

MOST_NAMED = 8


def own_sample(rule_set: RuleSet) -> Sample | None:
    answered = rule_set.answered
    return Sample(rule_set.outcome, answered) if answered else None


def file_name(source: str) -> str:
    """Without its folders, as a page is sent to other people."""
    return word(os.path.basename(source))


def purpose(rule_set: RuleSet) -> list[str]:
    outcome = rule_set.outcome
    found = [f"With {captions.size(rule_set)}, this predicts {wording(outcome).purpose()}."]
    if isinstance(rule_set.task, AlertTask) and isinstance(outcome, Rate):
        case = f"{word(outcome.target)} is {word(outcome.positive)}"
        return [f"With {captions.size(rule_set)}, this flags rows. A case is a row where {case}."]
    if rule_set.is_imported:
        found.append("People wrote these rules, and they were imported.")
    elif isinstance(outcome, Rate) and rule_set.whole:
        cutoff = percent(outcome.cutoff_in(rule_set.whole))
        found.append(f"A rule flags its rows if their rate of cases reaches {cutoff}, the cutoff.")
    return found


def data(rule_set: RuleSet) -> list[str]:
    outcome, whole = rule_set.outcome, rule_set.whole
    every = plural(sum(not column.formula for column in rule_set.columns), "column")
    columns = f"The rules use {len(rule_set.inputs)} of {every}."
    if whole is None:
        return [columns, *captions.definitions(rule_set)]
    rows = f"{'Recounted on' if rule_set.counts.recounted else 'Learned from'} "
    rows += plural(whole.rows, "row") + wording(outcome).describe_rows(whole)
    what = "Shares" if outcome.classes else "Means, errors and shares"
    weighted = [f"{what} are weighted by {word(outcome.weight)}."] if outcome.weight else []
    return [f"{rows}.", columns, *captions.definitions(rule_set), *weighted]


def verdict(rows: str, sample: Sample, who: str = "the rules") -> str:
    return f"On {rows}, {who} {fit(sample).verdict}."


def quality(rule_set: RuleSet, unseen: Sample | None) -> list[str]:
    found = ["Some figures are unknown until the rules are recounted on data."]
    if own := own_sample(rule_set):
        found = (
            []
            if isinstance(rule_set.task, AlertTask)
            else [verdict("those rows", own), *top_remark(rule_set)]
        )
    if unseen:
        found.append(verdict(f"{plural(unseen.whole.rows, 'row')} they never saw", unseen, "they"))
    elif own and not (rule_set.counts.recounted or rule_set.outlook.precision):
        found.append("No unseen rows were scored here, and those usually score lower.")
    return found


def cautions(entries: Sequence[Entry], measure: str) -> list[str]:
    found = []
    for mark, marked in {
        "Wrong, as the rows go against the answer": [entry for entry in entries if entry.wrong],
        "Weak, as the evidence is thin": [e for e in entries if e.weak and not e.wrong],
        "Changed on unseen rows, beyond chance": [entry for entry in entries if entry.arrow],
    }.items():
        if marked:
            share = percent(min(sum(entry.figures.get("coverage", 0) for entry in marked), 1))
            ids = first_few([entry.rule.id for entry in marked], MOST_NAMED)
            rules = plural(len(marked), "rule")
            found.append(f"{mark}: {rules} with {share} of the {measure} ({ids}).")
    return found


def stated(rule_set: RuleSet) -> list[str]:
    return [*captions.constraints(rule_set), *wording(rule_set).describe_costs()]


def constraints(rule_set: RuleSet) -> list[str]:
    return stated(rule_set) or ["None was stated."]


def edits(rule_set: RuleSet) -> list[str]:
    by_change: dict[str, list[str]] = {}
    for rule in rule_set.all_rules:
        if rule_set.history.edited(rule) and not (rule_set.tree and rule in rule_set.tree.added):
            by_change.setdefault(printable(rule_set.history.edited(rule)), []).append(rule.id)
    changes = [f"{first_few(ids, MOST_NAMED)}: {what}." for what, ids in by_change.items()]
    return [*captions.edits(rule_set), *changes, *removals(rule_set)] or ["None is recorded."]
