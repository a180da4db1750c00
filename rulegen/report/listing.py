"""The rules as a table for people: what goes in each cell, for every kind of listing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from rulegen.emit import captions
from rulegen.emit.wording import wording
from rulegen.errors import RulegenError, plural, quoted, suggest
from rulegen.model.analysis.drift import Drift
from rulegen.model.language.words import (
    amount,
    between,
    first_few,
    grouped,
    percent,
    telling_share,
    word,
)
from rulegen.model.outcomes.base import Figures, Sample, Statistics
from rulegen.model.outcomes.classes import find_class
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report import alerts
from rulegen.report.findings import findings
from rulegen.report.ranking import top_remark

SORTS = ("coverage", "accuracy", "lift", "mean", "order")
# How each figure is headed and written.
FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "rows": ("Rows", "{:,}".format),
    "coverage": ("Coverage", percent),
    "accuracy": ("Accuracy", percent),
    "accuracy_low": ("At least", percent),
    "lift": ("Lift", "{:.2f}".format),
    "rate": ("Rate", percent),
    "rate_interval": ("95% interval", between),
    "cases": ("% of cases", percent),
    "cumulative_rows": ("Cum. rows", percent),
    "cumulative": ("Cum. cases", percent),
    "value": ("% of value", percent),
    "matches": ("Alone rows", "{:,}".format),
    "matches_rate": ("Alone rate", percent),
    "matches_cases": ("Alone cases", percent),
    "matches_value": ("Alone value", percent),
    "outcomes": ("Outcome", telling_share),
    "changed_if_dropped": ("Decides", "{:,}".format),
    "changed_if_dropped_outcomes": ("Their outcome", telling_share),
    "changed_if_dropped_accuracy": ("Their accuracy", percent),
    "changed_if_dropped_rate": ("Their rate", percent),
    "changed_if_dropped_mean": ("Their mean", amount),
    "mean": ("Mean", amount),
    "sd": ("Spread", lambda spread: amount(spread, 3)),
    "mean_low": ("From", grouped),
    "mean_high": ("To", grouped),
}
HOLDOUT = "holdout "


def written(figure: str, value: Any) -> str:
    return "–" if value is None else FIGURES[figure][1](value)


@dataclass(frozen=True)
class Entry:
    rule: Rule
    order: int
    figures: Figures  # with those on the holdout, whose names start with HOLDOUT
    weak: bool
    arrow: str  # where its headline figure differs on the holdout, beyond chance
    wrong: bool = False  # its rows show that another answer does better
    statistics: Statistics | None = None

    @property
    def decayed(self) -> bool:
        return self.arrow == "↓"

    @property
    def marks(self) -> str:
        return ("!" if self.weak else "") + self.arrow

    def text(self, figure: str) -> str:
        return written(figure.removeprefix(HOLDOUT), self.figures.get(figure))


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    fallbacks: Sequence[Rule]  # those that are not entries already
    headings: dict[str, str]  # by figure
    reordered: bool  # rules that are tried in order, shown in part or in another order
    remarks: list[str]  # how to read it, above the table
    selection: list[str]  # those of the remarks that are about which rules stand where
    legend: list[str]
    findings: list[str]


def listing(rule_set: RuleSet, options: EmitOptions, sortable: bool = False) -> Listing:
    outcome, body, unseen = rule_set.outcome, rule_set.body, options.unseen
    now = [evidence for _, evidence in unseen.answered] if unseen else []
    drift = unseen and Drift(rule_set.as_baseline, outcome, unseen.outcome, now)
    entries, selection = _sorted(_entries(rule_set, unseen, drift), rule_set, options.sort), []
    if options.only_class is not None:
        if not outcome.classes:
            raise RulegenError(
                "--class is for classes, and these rules predict a quantity. Leave it out."
            )
        label = find_class(options.only_class, outcome.classes + outcome.actions, "only_class")
        entries = [entry for entry in entries if entry.rule.then == label]
        selection.append(f"Shown: the {plural(len(entries), 'rule')} for {word(label)}.")
    first = tried_in_order(rule_set)
    reordered = tuple(entry.rule for entry in entries[: len(first)]) != first
    if first:
        how = "in the order of the Order column, not as listed" if reordered else "from the top"
        how = "in the order of the Order column" if sortable else how
        selection.append(
            f"The first match wins: rules are tried {how}. Figures count the rows that reach a"
            " rule."
        )
    remarks = alerts.lead(rule_set)
    remarks += [_holdout_remark(unseen, drift)] if unseen and drift else []
    remarks += [*selection, *captions.guarantees(rule_set)]
    headings = {}
    if rule_set.whole:
        remarks += [*wording(rule_set).remarks(rule_set.whole), *top_remark(rule_set)]
        headings = {name: FIGURES[name][0] for name in ("rows", *wording(rule_set).LISTED)}
        reached = (
            name
            for name in wording(rule_set).AUDITED
            if any(name in own.figures for own in entries)
        )
        headings |= {name: FIGURES[name][0] for name in reached}
    headings = {name: text for name, text in headings.items() if name not in _left_out(rule_set)}
    if "cases" in headings:
        headings["coverage"] = f"% of {outcome.measure}"
    if "cumulative" in headings:
        headings["cumulative_rows"] = f"Cum. {outcome.measure}"
        _accumulate(entries)
    if unseen:
        for name in ("rows", outcome.HEADLINE):
            headings[HOLDOUT + name] = f"Holdout {FIGURES[name][0].lower()}"
    fallbacks, legend = () if body.ordered else body.fallbacks, _legend(rule_set, entries)
    return Listing(
        entries, fallbacks, headings, reordered, remarks, selection, legend, findings(rule_set)
    )


def _left_out(rule_set: RuleSet) -> list[str]:
    """Figures that say nothing of these rules, or that another one says."""
    outcome = rule_set.outcome
    found = ["changed_if_dropped_accuracy" if outcome.actions else "changed_if_dropped_outcomes"]
    if outcome.actions and not any(rule.then in outcome.classes for rule in rule_set.body.listed):
        found += ["accuracy", "accuracy_low", *["lift"] * (outcome.positive is None)]
    if rule_set.is_imported:  # which are not ranked
        found += ["cumulative_rows", "cumulative"]
    return found


def tried_in_order(rule_set: RuleSet) -> tuple[Rule, ...]:
    """The rules whose place matters. A tree's own never overlap."""
    if rule_set.tree:
        return rule_set.tree.added
    return rule_set.body.listed if rule_set.body.ordered else ()


def _entries(rule_set: RuleSet, unseen: Sample | None, drift: Drift | None) -> list[Entry]:
    entries, on_unseen = [], unseen.figures() if unseen else []
    for j, rule in enumerate(rule_set.body.listed):
        figures, arrow = rule_set.figures(rule), ""
        if unseen:
            figures |= {HOLDOUT + name: value for name, value in on_unseen[j].items()}
        if drift and drift.in_headline(rule.id):
            name = rule_set.outcome.HEADLINE
            arrow = "↑" if name == "accuracy" and figures[HOLDOUT + name] > figures[name] else "↓"
        marks = _is_weak(rule, rule_set), arrow, _is_wrong(rule, rule_set)
        entries.append(Entry(rule, j + 1, figures, *marks, rule_set.statistics(rule)))
    return entries


def _is_wrong(rule: Rule, rule_set: RuleSet) -> bool:
    outcome, evidence, whole = rule_set.outcome, rule_set.statistics(rule), rule_set.whole
    if not (evidence and evidence.rows and whole) or rule_set.refers(rule):
        return False
    return not outcome.is_action(rule.then) and rule_set.task.refutes(
        outcome, rule.then, evidence, whole
    )


def _is_weak(rule: Rule, rule_set: RuleSet) -> bool:
    evidence, whole = rule_set.statistics(rule), rule_set.whole
    if rule.role in (Role.GUARD, Role.FALLBACK):  # it is not meant to have rows
        return False
    if rule_set.audit(rule) and evidence and not evidence.rows:  # the audit says more
        return False
    return bool(
        evidence and whole and rule_set.task.is_weak(rule_set.outcome, rule.then, evidence, whole)
    )


def _sorted(entries: list[Entry], rule_set: RuleSet, given: str | None) -> list[Entry]:
    sort = given or wording(rule_set).SORT
    if sort not in SORTS:
        raise RulegenError(f"--sort: {quoted(sort)} is unknown. {suggest(sort, SORTS)}")
    if given not in (None, "order") and rule_set.whole is None:
        raise RulegenError("--sort needs figures, but these rules have none. Add --data DATA.")
    outcome, kept = rule_set.outcome, 0 if given else len(tried_in_order(rule_set))
    figure = sort if sort in (*wording(rule_set).LISTED, "order") else outcome.HEADLINE
    return entries[:kept] + sorted(entries[kept:], key=lambda e: -(e.figures.get(figure) or 0))


def _holdout_remark(unseen: Sample, drift: Drift) -> str:
    said = captions.holdout(unseen)
    if moved := list(filter(drift.in_coverage, drift.coverage)):
        said += f" The coverage of {first_few(moved, 8)} differs beyond chance."
    return said


def _accumulate(entries: Sequence[Entry]) -> None:
    rows = cases = 0.0
    for entry in takewhile(lambda entry: "cases" in entry.figures, entries):  # while all are known
        rows += entry.figures["coverage"]
        cases += entry.figures["cases"]
        entry.figures.update(cumulative_rows=round(rows, 9), cumulative=round(cases, 9))


def _legend(rule_set: RuleSet, entries: Sequence[Entry]) -> list[str]:
    if rule_set.whole is None:
        return ["The figures are unknown. Recount them with: rulegen compile RULES --data DATA"]
    rows = f"Figures are on the {captions.counted_on(rule_set)} rows; new rows usually score lower."
    outcome = rule_set.outcome
    lines = [rows] if outcome.HEADLINE in _left_out(rule_set) else [rows, wording(rule_set).terms()]
    if any("cumulative" in entry.figures for entry in entries):
        lines[-1] += ' "Cum." adds up the shares from the top.'
    if any(rule_set.audit(entry.rule) for entry in entries):
        lines.append(
            '"Alone" is what fits a rule, wherever it stands. It "Decides" the rows that would get'
            " another answer without it."
        )
    if any(entry.weak for entry in entries):
        lines.append(f"! Weak: {wording(rule_set).WEAK}")
    if any(entry.decayed for entry in entries):
        lines.append(
            f"↓ Decayed: its {rule_set.outcome.HEADLINE} on the holdout differs beyond chance."
        )
    if any(entry.arrow == "↑" for entry in entries):
        lines.append("↑ Its accuracy on the holdout is higher beyond chance.")
    if not rule_set.answered:
        lines.append(
            "An edit left some figures unknown. Recount: rulegen compile RULES --data DATA"
        )
    return lines
