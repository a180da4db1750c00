"""The rules as a table for people: what goes in each cell, for every kind of listing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rulegen.emit import words
from rulegen.emit.settings import Settings
from rulegen.errors import RulegenError, plural, quoted, suggest
from rulegen.model.columns import show
from rulegen.model.rules import Figures, Rule, RuleSet, find_class, wilson_low

SORTS = ("coverage", "accuracy", "lift", "order")
SHARES = {"Coverage", "Accuracy", "At least", "Rate", "Cumulative"}


@dataclass(frozen=True)
class Entry:
    rule: Rule
    order: int
    figures: dict[str, float | None]  # by heading
    weak: bool

    def text(self, heading: str) -> str:
        value = self.figures[heading]
        if heading.removeprefix("Holdout ").capitalize() in SHARES or value is None:
            return words.percent(value)
        return f"{value:.2f}" if heading == "Lift" else f"{value:,}"


@dataclass(frozen=True)
class Listing:
    rule_set: RuleSet
    entries: list[Entry]
    headings: list[str]  # of the figures
    reordered: bool  # an ordered list, shown in part or in another order
    remarks: list[str]  # how to read it, above the table
    legend: list[str]

    @property
    def fallbacks(self) -> Sequence[Rule]:
        """Those that are not entries already."""
        return () if self.rule_set.ordered else self.rule_set.fallbacks


def listing(rule_set: RuleSet, settings: Settings) -> Listing:
    sort = settings.sort or ("order" if rule_set.positive is None else "lift")
    if sort not in SORTS:
        raise RulegenError(f"--sort: {quoted(sort)} is unknown. {suggest(sort, SORTS)}")
    if settings.sort not in (None, "order") and rule_set.totals is None:
        raise RulegenError("--sort needs figures, but the rules were edited. Add --data DATA.")
    entries = [
        _entry(rule, order, rule_set, settings) for order, rule in enumerate(rule_set.answering, 1)
    ]
    headings = list(entries[0].figures) if entries else []
    if sort != "order":
        key = "Rate" if sort == "accuracy" and "Rate" in headings else sort.capitalize()
        entries.sort(key=lambda entry: -(entry.figures.get(key) or 0))
    remarks = []
    if settings.only_class is not None:
        label = find_class(settings.only_class, rule_set.classes, "--class")
        entries = [entry for entry in entries if entry.rule.then == label]
        remarks.append(f"Shown: the {plural(len(entries), 'rule')} for {words.word(label)}.")
    _accumulate(entries)
    reordered = rule_set.ordered and [entry.rule for entry in entries] != list(rule_set.answering)
    if rule_set.ordered:
        how = "in the order of the Order column, not as listed" if reordered else "from the top"
        remarks.append(
            f"The first match wins: rules are tried {how}. Figures count the rows that reach a"
            " rule."
        )
    if rule_set.positive is not None and rule_set.totals:
        rate = rule_set.totals[rule_set.classes.index(rule_set.positive)] / max(
            sum(rule_set.totals), 1
        )
        remarks.append(
            f"Rate is the share of {words.word(rule_set.positive)}: {words.percent(rate)} in the"
            " whole table."
            + f" The cutoff is {words.percent(rule_set.cutoff)}."
            * ("cutoff" in rule_set.options)
        )
    if settings.holdout is not None:
        rows = sum(map(sum, settings.holdout.values()))
        right = sum(
            settings.holdout[r.id][rule_set.classes.index(r.then)] for r in rule_set.everything
        )
        remarks.insert(
            0, f"Holdout: {words.percent(right / rows)} right on {plural(rows, 'unseen row')}."
        )
    return Listing(rule_set, entries, headings, reordered, remarks, _legend(rule_set, entries))


def _entry(rule: Rule, order: int, rule_set: RuleSet, settings: Settings) -> Entry:
    shown: dict[str, float | None] = {}
    positive = rule_set.positive is not None
    if figures := rule_set.figures(rule):
        shown = {"Rows": figures.rows, "Coverage": figures.coverage}
        if positive:
            shown |= {"Rate": figures.rate, "Lift": figures.lift}
            shown["Cumulative"] = figures.coverage * (figures.lift or 0)
        else:
            shown |= {
                "Accuracy": figures.accuracy,
                "At least": figures.accuracy_low,
                "Lift": figures.lift,
            }
    if settings.holdout is not None:
        counts = settings.holdout[rule.id]
        focus = rule_set.classes.index(
            rule.then if rule_set.positive is None else rule_set.positive
        )
        shown["Holdout rows"] = sum(counts)
        shown["Holdout rate" if positive else "Holdout accuracy"] = (
            counts[focus] / sum(counts) if any(counts) else None
        )
    return Entry(rule, order, shown, bool(figures and _weak(figures, rule_set)))


def _weak(figures: Figures, rule_set: RuleSet) -> bool:
    if figures.rate is None:
        return (figures.accuracy_low or 0) < 0.5
    low = wilson_low(figures.rate * figures.rows, figures.rows)
    high = 1 - wilson_low((1 - figures.rate) * figures.rows, figures.rows)
    return low < (rule_set.cutoff or 0) < high


def _accumulate(entries: Sequence[Entry]) -> None:
    """Each rule's own share of the positives becomes the share found so far."""
    shares = [entry.figures.get("Cumulative") for entry in entries]
    for count, entry in enumerate(entries, 1):
        if "Cumulative" in entry.figures:
            entry.figures["Cumulative"] = round(math.fsum(s or 0 for s in shares[:count]), 9)


def _legend(rule_set: RuleSet, entries: Sequence[Entry]) -> list[str]:
    if rule_set.totals is None:
        return ["The rules were edited. Recount them with: rulegen compile RULES --data DATA"]
    rows = f"Figures are on the {words.counted_on(rule_set)} rows; new rows usually score lower."
    if rule_set.positive is None:
        terms = '"At least" is the low end of the 95% interval for accuracy.'
        weak = "! Weak: too few rows, or too mixed, to be sure that it is right half the time."
    else:
        terms = (
            f'"Cumulative" is the share of all {words.word(show(rule_set.positive))} rows found so'
            " far."
        )
        weak = "! Weak: its rate may lie on the other side of the cutoff."
    return [rows, terms, *[weak] * any(entry.weak for entry in entries)]
