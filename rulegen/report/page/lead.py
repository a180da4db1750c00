"""The sentences that open a page."""

import os
from collections.abc import Sequence

from rulegen.emit import captions, expected
from rulegen.emit.wording import wording
from rulegen.errors import plural
from rulegen.model.language.words import first_few, percent, printable, word
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Task
from rulegen.report.hand_edits import removals
from rulegen.report.listing import Entry, unknown_outcomes
from rulegen.report.page.scorecard import fit
from rulegen.report.ranking import top_remark

MOST_NAMED = 8


def counted_sample(rule_set: RuleSet) -> Sample | None:
    """Return the rows that the rules were counted on, if all their figures are known."""
    answered = rule_set.answered
    return Sample(rule_set.outcome, answered) if answered else None


def file_name(source: str) -> str:
    """Name a file without its folders, as a page is sent to other people."""
    return word(os.path.basename(source))


def purpose(rule_set: RuleSet) -> list[str]:
    sentence = f"With {captions.size(rule_set)}, this model {wording(rule_set).purpose()}."
    return [sentence, *wording(rule_set).describe_basis(rule_set)]


def _columns_used(rule_set: RuleSet) -> str:
    """A rule file lists the columns that its rules could have used, not all of the table's."""
    used, offered = len(rule_set.inputs), sum(not column.formula for column in rule_set.columns)
    if used == offered:
        return f"The rules use {plural(used, 'column')}."
    return f"The rules use {used} of the {plural(offered, 'column')} considered."


def data(rule_set: RuleSet) -> list[str]:
    outcome, whole = rule_set.outcome, rule_set.whole
    columns = _columns_used(rule_set)
    if whole is None:
        return [columns, *captions.definitions(rule_set)]
    rows = f"{'Last counted on' if rule_set.counts.recounted else 'Learned from'} "
    rows += captions.all_rows(whole) + wording(outcome).describe_rows(whole)
    figures = "Shares" if outcome.classes else "Means, errors and shares"
    weighted = [f"{figures} are weighted by {word(outcome.weight)}."] if outcome.weight else []
    return [f"{rows}.", columns, *captions.definitions(rule_set), *weighted]


def verdict(rows: str, sample: Sample, who: str = "the rules", task: Task | None = None) -> str:
    return f"On {rows}, {who} {fit(sample, task).verdict}."


def quality(rule_set: RuleSet, unseen: Sample | None) -> list[str]:
    """Say how well the rules do on the rows that they were counted on, and on unseen rows."""
    counted, lines = counted_sample(rule_set), []
    if rule_set.expected:
        lines.append(f"Expect {expected.headline(rule_set.expected, rule_set.task)}.")
        lines += expected.describe(rule_set.expected)
    if not counted:
        lines.append("Some figures are unknown until the rules are recounted on data.")
    elif not wording(rule_set).in_short(rule_set):  # alerts give their figures there
        lines += [
            verdict(
                captions.counted_on(rule_set) if lines else "those rows",
                counted,
                task=rule_set.task,
            ),
            *top_remark(rule_set),
        ]
    if unseen:
        which = (
            "set aside now, which they may have seen" if unseen.may_be_seen else "they never saw"
        )
        rows = f"{plural(unseen.whole.volume, 'row')} {which}"
        lines.append(verdict(rows, unseen, "they", rule_set.task))
    elif counted and not (
        rule_set.counts.recounted or rule_set.outlook.precision or rule_set.expected
    ):
        lines.append("The rules were not tested on unseen rows, where scores are usually lower.")
    return lines


def cautions(entries: Sequence[Entry], measure: str) -> list[str]:
    """Sum up the rules that carry each kind of mark."""
    lines = []
    for mark, marked in {
        "Wrong, as the rows go against the answer": [entry for entry in entries if entry.wrong],
        "Weak, as the evidence is thin": [e for e in entries if e.weak and not e.wrong],
        "Changed on the holdout, beyond chance": [entry for entry in entries if entry.arrow],
    }.items():
        if marked:
            share = percent(min(sum(entry.figures.get("coverage", 0) for entry in marked), 1))
            ids = first_few([entry.rule.id for entry in marked], MOST_NAMED)
            rules = plural(len(marked), "rule")
            lines.append(f"{mark}: {rules} with {share} of the {measure} ({ids}).")
    return lines + unknown_outcomes(entries)


def stated(rule_set: RuleSet) -> list[str]:
    limits = wording(rule_set).describe_limits(rule_set.task)
    return [*limits, *captions.constraints(rule_set), *wording(rule_set).describe_costs()]


def constraints(rule_set: RuleSet) -> list[str]:
    return stated(rule_set) or ["None was stated."]


def edits(rule_set: RuleSet) -> list[str]:
    """Describe all edits, naming together the rules that were edited alike."""
    by_change: dict[str, list[str]] = {}
    for rule in rule_set.all_rules:
        if rule_set.history.edited(rule) and not (rule_set.tree and rule in rule_set.tree.added):
            by_change.setdefault(printable(rule_set.history.edited(rule)), []).append(rule.id)
    changes = [f"{first_few(ids, MOST_NAMED)}: {change}." for change, ids in by_change.items()]
    return [*captions.edits(rule_set), *changes, *removals(rule_set)] or ["None is recorded."]
