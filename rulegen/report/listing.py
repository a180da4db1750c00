"""The rules as a table for people: what goes in each cell, for every kind of listing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from rulegen.emit import captions
from rulegen.emit.task_wording import describe_breach
from rulegen.emit.wording import wording
from rulegen.errors import RulegenError, option_error, plural, quoted, suggest
from rulegen.interface import how_to, option_name
from rulegen.model.analysis.drift import Drift
from rulegen.model.language import words
from rulegen.model.language.words import amount, first_few, grouped, percent, telling_share
from rulegen.model.outcomes.base import Figures, Sample, Statistics
from rulegen.model.outcomes.classes import find_class
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report.ranking import top_remark

SORTS = ("coverage", "accuracy", "lift", "mean", "order")
HOLDOUT = "holdout "  # starts the name of a figure that was counted on unseen rows
# What stands in for a figure where none of a rule's rows has an outcome.
OF_OUTCOMES = {
    **dict.fromkeys(("accuracy", "rate", "outcomes", "mean", "sd"), "unknown"),
    **dict.fromkeys(("cases", "value"), "–"),
}


class Figure(NamedTuple):
    heading: str
    write: Callable[[Any], str]
    meaning: str  # for a page's key, where "those" are the rows of the figure before it


FIGURES = {
    "rows": Figure("Rows", "{:,}".format, "how many rows the rule answers"),
    "labelled": Figure(
        "With outcome",
        "{:,}".format,
        "how many of those have an outcome, and so count in its rates",
    ),
    "coverage": Figure("% of rows", percent, "its share of all rows"),
    "accuracy": Figure("Accuracy", percent, "how often its answer is right"),
    "accuracy_low": Figure(
        "Accuracy at least",
        percent,
        "the lowest plausible accuracy, given its number of rows (95% interval)",
    ),
    "lift": Figure(
        "Lift",
        "{:.2f}".format,
        "how many times commoner its answer is among its rows than in all rows",
    ),
    "rate": Figure("Rate", percent, "the share of its rows that are cases"),
    "rate_interval": Figure(
        "95% interval",
        words.between,
        "where the true rate plausibly lies, given its number of rows",
    ),
    "cases": Figure("% of cases", percent, "its share of all cases"),
    "cumulative_rows": Figure(
        "Running % of rows", percent, "the share of all rows, in this rule and those shown above it"
    ),
    "cumulative": Figure(
        "Running % of cases",
        percent,
        "the share of all cases, in this rule and those shown above it",
    ),
    "value": Figure("% of value", percent, "its share of the value of all cases"),
    "matches": Figure(
        "Rows that fit",
        "{:,}".format,
        "how many rows meet its conditions, even if an earlier rule answers them",
    ),
    "matches_rate": Figure("Rate if alone", percent, "the share of those that are cases"),
    "matches_cases": Figure("% of cases if alone", percent, "their share of all cases"),
    "matches_value": Figure(
        "% of value if alone", percent, "their share of the value of all cases"
    ),
    "outcomes": Figure("Outcome", telling_share, "the share of one class among its rows"),
    "changed_if_dropped": Figure(
        "Rows changed if dropped",
        "{:,}".format,
        "how many rows would get another answer without it",
    ),
    "changed_if_dropped_outcomes": Figure(
        "Outcome of those rows", telling_share, "the share of one class among those"
    ),
    "changed_if_dropped_accuracy": Figure(
        "Accuracy on those rows", percent, "the share of those that it gets right"
    ),
    "changed_if_dropped_rate": Figure(
        "Rate in those rows", percent, "the share of those that are cases"
    ),
    "changed_if_dropped_mean": Figure("Mean of those rows", amount, "the mean of those"),
    "mean": Figure("Mean", amount, "the mean of its rows"),
    "sd": Figure(
        "Standard deviation",
        lambda spread: amount(spread, 3),
        "how far its rows typically lie from their mean (standard deviation)",
    ),
    "mean_low": Figure(
        "Mean at least",
        grouped,
        "the lowest plausible mean, given its number of rows (95% interval)",
    ),
    "mean_high": Figure("Mean at most", grouped, "the highest plausible mean (95% interval)"),
}


@dataclass(frozen=True)
class Entry:
    """One rule's line in a listing."""

    rule: Rule
    order: int  # its place in the rule set, from 1
    figures: Figures  # with those on the holdout, whose names start with HOLDOUT
    weak: bool
    arrow: str  # ↑ or ↓ where its headline figure differs on the holdout, beyond chance
    wrong: bool = False  # its rows show that another answer does better
    statistics: Statistics | None = None

    @property
    def decayed(self) -> bool:
        return self.arrow == "↓"

    @property
    def marks(self) -> str:
        return ("!" if self.weak else "") + self.arrow

    @property
    def outcome_is_unknown(self) -> bool:
        """Whether the rule has rows, and none of them has an outcome."""
        return bool(self.statistics and self.statistics.unlabelled and not self.statistics.rows)

    def text(self, figure: str) -> str:
        value = self.figures.get(figure)
        if self.outcome_is_unknown and figure in OF_OUTCOMES:
            return OF_OUTCOMES[figure]
        return "–" if value is None else FIGURES[figure.removeprefix(HOLDOUT)].write(value)


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    fallbacks: Sequence[Rule]  # those that are not entries already
    headings: dict[str, str]  # by figure
    reordered: bool  # rules that are tried in order are shown in part, or in another order
    remarks: list[str]  # how to read it, above the table
    selection: list[str]  # those of the remarks that are about which rules stand where
    legend: list[str]


def listing(
    rule_set: RuleSet, options: EmitOptions, sortable: bool = False, largest_first: bool = False
) -> Listing:
    """Describe the rules for any format. A `sortable` table can be reordered by its reader.

    `largest_first` applies to the rules that neither their place nor their rate puts in order.
    """
    outcome, unseen, drift = rule_set.outcome, options.unseen, None
    remarks = [*wording(rule_set).in_short(rule_set), *wording(rule_set).describe_totals(rule_set)]
    remarks += (f"! {describe_breach(breach)}" for breach in rule_set.breaches())
    if unseen:
        on_holdout = [statistics for _, statistics in unseen.answered]
        drift = Drift(rule_set.as_baseline, outcome, unseen.outcome, on_holdout)
        remarks.append(_holdout_remark(rule_set, unseen, drift))
    entries = _sorted(_entries(rule_set, unseen, drift), rule_set, options.sort, largest_first)
    selection = []
    if options.only_class is not None:
        if not outcome.classes:
            raise RulegenError(
                f"{option_name('only_class')} is for classes, and these rules predict a quantity."
                " Leave it out.",
                "only_class",
            )
        label = find_class(options.only_class, outcome.classes + outcome.actions, "only_class")
        entries = [entry for entry in entries if entry.rule.then == label]
        selection.append(f"Shown: the {plural(len(entries), 'rule')} for {words.word(label)}.")
    in_order = tried_in_order(rule_set)
    reordered = tuple(entry.rule for entry in entries[: len(in_order)]) != in_order
    if in_order:
        how = "in the order of the Order column" if sortable or reordered else "from the top"
        if reordered and not sortable:
            how += ", not as listed"
        selection.append(
            f"The first match wins: rules are tried {how}. A rule's figures count only the rows"
            " that it answers."
        )
    remarks += selection + captions.definitions(rule_set)
    remarks += captions.edits(rule_set) + captions.constraints(rule_set)
    if rule_set.whole:
        remarks += wording(rule_set).remarks(rule_set.whole) + top_remark(rule_set)
    headings = _headings(rule_set, entries, unseen)
    if "cumulative" in headings:
        _add_running_totals(entries)
    fallbacks = () if rule_set.body.ordered else rule_set.fallbacks
    legend = _legend(rule_set, entries)
    return Listing(entries, fallbacks, headings, reordered, remarks, selection, legend)


def _headings(rule_set: RuleSet, entries: Sequence[Entry], unseen: Sample | None) -> dict[str, str]:
    """Choose the figures to show, and return the heading of each."""
    outcome, names = rule_set.outcome, []
    if rule_set.whole:
        known = {name for entry in entries for name in entry.figures}
        audited = [name for name in wording(rule_set).AUDITED if name in known]
        counts = ["rows", "labelled"] if rule_set.whole.unlabelled else ["rows"]
        names = [*counts, *wording(rule_set).LISTED, *audited]
    headings = {name: FIGURES[name].heading for name in names if name not in _left_out(rule_set)}
    if "coverage" in headings:
        headings["coverage"] = f"% of {outcome.measure}"
    if outcome.exposure:
        headings = {name: text.replace("Mean", "Rate") for name, text in headings.items()}
    if "cumulative" in headings:
        headings["cumulative_rows"] = f"Running % of {outcome.measure}"
    if unseen:
        for name in ("rows", outcome.HEADLINE):
            headings[HOLDOUT + name] = f"Holdout {FIGURES[name].heading.lower()}"
    return headings


def _left_out(rule_set: RuleSet) -> list[str]:
    """Name the figures that mean nothing for these rules, or that repeat another."""
    outcome = rule_set.outcome
    names = ["changed_if_dropped_accuracy" if outcome.actions else "changed_if_dropped_outcomes"]
    if outcome.actions and not any(rule.then in outcome.classes for rule in rule_set.body.listed):
        names += ["accuracy", "accuracy_low"]
        if outcome.positive is None:
            names.append("lift")
    if rule_set.is_imported:  # a policy's rules are not ranked by their rates
        names += ["cumulative_rows", "cumulative"]
    return names


def tried_in_order(rule_set: RuleSet) -> tuple[Rule, ...]:
    """Return the rules whose place matters. A tree's leaves never overlap, so theirs does not."""
    if rule_set.tree:
        return rule_set.tree.added
    return rule_set.body.listed if rule_set.body.ordered else ()


def _entries(rule_set: RuleSet, unseen: Sample | None, drift: Drift | None) -> list[Entry]:
    entries, on_holdout = [], unseen.figures() if unseen else []
    for j, rule in enumerate(rule_set.body.listed):
        figures, arrow = rule_set.figures(rule), ""
        if figures:
            figures |= {"rows": rule_set.volume(rule), "labelled": rule_set.rows(rule)}
        if unseen:
            figures |= {HOLDOUT + name: value for name, value in on_holdout[j].items()}
            figures[HOLDOUT + "rows"] = unseen.answered[j][1].volume
        if drift and drift.in_headline(rule.id):
            name = rule_set.outcome.HEADLINE
            arrow = "↑" if name == "accuracy" and figures[HOLDOUT + name] > figures[name] else "↓"
        weak, wrong = _is_weak(rule, rule_set), _is_wrong(rule, rule_set)
        entries.append(Entry(rule, j + 1, figures, weak, arrow, wrong, rule_set.statistics(rule)))
    return entries


def _is_wrong(rule: Rule, rule_set: RuleSet) -> bool:
    outcome, statistics, whole = rule_set.outcome, rule_set.statistics(rule), rule_set.whole
    if rule_set.refers(rule) or outcome.is_action(rule.then):  # these predict nothing
        return False
    if not (statistics and statistics.rows and whole):
        return False
    return rule_set.task.refutes(outcome, rule.then, statistics, whole)


def _is_weak(rule: Rule, rule_set: RuleSet) -> bool:
    statistics, whole = rule_set.statistics(rule), rule_set.whole
    if not (statistics and whole) or rule.role in (Role.GUARD, Role.FALLBACK):
        return False  # guards and fallbacks are not meant to have rows
    if not statistics.rows and (statistics.unlabelled or rule_set.audit(rule)):
        return False  # the listing says that its outcome is unknown, or that it never fired
    return bool(rule_set.task.is_weak(rule_set.outcome, rule.then, statistics, whole))


def _sorted(
    entries: list[Entry], rule_set: RuleSet, requested: str | None, largest_first: bool
) -> list[Entry]:
    """Put the highest figure first. By default, rules whose place matters keep it."""
    sort = requested or wording(rule_set).SORT
    if largest_first and not requested and sort == "order":
        sort = "coverage"
    if sort not in SORTS:
        raise option_error("sort", f"{quoted(sort)} is unknown. {suggest(sort, SORTS)}")
    if sort == "order":
        return entries
    if requested and rule_set.whole is None:
        problem = f"these rules have no figures to sort by. Recount them with: {how_to('recount')}"
        raise option_error("sort", problem)
    fixed = 0 if requested else len(tried_in_order(rule_set))
    figure = sort if sort in wording(rule_set).LISTED else rule_set.outcome.HEADLINE
    rest = sorted(entries[fixed:], key=lambda entry: -(entry.figures.get(figure) or 0))
    return entries[:fixed] + rest


def _holdout_remark(rule_set: RuleSet, unseen: Sample, drift: Drift) -> str:
    remark = captions.holdout(unseen, rule_set.task)
    if drifted := list(filter(drift.in_coverage, drift.coverage)):
        remark += f" The coverage of {words.first_few(drifted, 8)} differs beyond chance."
    return remark


def _add_running_totals(entries: Sequence[Entry]) -> None:
    """Add up the shares of rows and cases from the top, as far as all are known."""
    rows = cases = 0.0
    for entry in takewhile(lambda entry: "cases" in entry.figures, entries):
        rows += entry.figures["coverage"]
        cases += entry.figures["cases"]
        entry.figures.update(cumulative_rows=round(rows, 9), cumulative=round(cases, 9))


def unknown_outcomes(entries: Sequence[Entry]) -> list[str]:
    """Name the rules that cannot be judged, as none of their rows has an outcome."""
    ids = first_few([entry.rule.id for entry in entries if entry.outcome_is_unknown], 8)
    return [f"The outcome of {ids} is unknown: none of those rows has one."] if ids else []


def _legend(rule_set: RuleSet, entries: Sequence[Entry]) -> list[str]:
    if rule_set.whole is None:
        return [f"The figures are unknown. Recount them with: {how_to('recount')}"]
    headline, counted_on = rule_set.outcome.HEADLINE, captions.counted_on(rule_set)
    lines = [f"The figures come from {counted_on}."]
    if not rule_set.is_imported:
        lines[0] += " Scores on new rows are usually lower."
    if not rule_set.outcome.classes and not rule_set.outcome.exposure:
        lines.append("R² is the share of the target's variance that the rules explain.")
    lines += unknown_outcomes(entries)
    if any(entry.weak for entry in entries):
        lines.append(f"! Weak: {wording(rule_set).WEAK}")
    if any(entry.decayed for entry in entries):
        lines.append(f"↓ Decayed: the rule's {headline} on the holdout differs beyond chance.")
    if any(entry.arrow == "↑" for entry in entries):
        lines.append("↑ The rule's accuracy on the holdout is higher beyond chance.")
    if not rule_set.answered:
        lines.append(f"An edit left some figures unknown. Recount them with: {how_to('recount')}")
    return lines
