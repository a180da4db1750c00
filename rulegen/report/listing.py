"""The rules as a table for people: what goes in each cell, for every kind of listing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulegen.emit import captions
from rulegen.errors import RulegenError, plural, quoted, suggest
from rulegen.model.classes import find_class
from rulegen.model.columns import show
from rulegen.model.outcomes import Evidence, Figures, total
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.statistics import chance_of_change
from rulegen.model.words import amount, percent, word
from rulegen.options import EmitOptions

SORTS = ("coverage", "accuracy", "lift", "mean", "order")
# How each figure is headed and written.
FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "rows": ("Rows", "{:,}".format),
    "coverage": ("Coverage", percent),
    "accuracy": ("Accuracy", percent),
    "accuracy_low": ("At least", percent),
    "lift": ("Lift", "{:.2f}".format),
    "rate": ("Rate", percent),
    "cumulative": ("Cumulative", percent),
    "mean": ("Mean", amount),
    "sd": ("Spread", lambda spread: amount(spread, 3)),
    "mean_low": ("From", show),
    "mean_high": ("To", show),
}
DECAY = 0.05  # the chance of any false alarm in one listing
HOLDOUT = "holdout "


@dataclass(frozen=True)
class Entry:
    rule: Rule
    order: int
    figures: Figures  # with those on the holdout, whose names start with HOLDOUT
    weak: bool
    decayed: bool  # on the holdout, beyond chance

    @property
    def marks(self) -> str:
        return ("!" if self.weak else "") + ("↓" if self.decayed else "")

    def text(self, figure: str) -> str:
        value = self.figures.get(figure)
        return "–" if value is None else FIGURES[figure.removeprefix(HOLDOUT)][1](value)


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    fallbacks: Sequence[Rule]  # those that are not entries already
    headings: dict[str, str]  # by figure
    reordered: bool  # an ordered list, shown in part or in another order
    remarks: list[str]  # how to read it, above the table
    legend: list[str]


def listing(rule_set: RuleSet, options: EmitOptions) -> Listing:
    outcome, body, holdout = rule_set.outcome, rule_set.body, options.holdout_evidence
    unseen = total(holdout.values()) if holdout else None
    entries = []
    for order, rule in enumerate(body.listed, 1):
        figures = rule_set.figures(rule)
        if holdout and unseen:
            found = outcome.figures(rule.then, holdout[rule.id], unseen)
            figures |= {HOLDOUT + name: value for name, value in found.items()}
        decayed = bool(holdout and _has_decayed(rule, holdout[rule.id], figures, rule_set))
        entries.append(Entry(rule, order, figures, _is_weak(rule, rule_set), decayed))
    entries = _sorted(entries, rule_set, options.sort)

    remarks = [_holdout_remark(rule_set, holdout)] if holdout else []
    if options.only_class is not None:
        if not outcome.classes:
            raise RulegenError(
                "--class is for classes, and these rules predict a quantity. Leave it out."
            )
        label = find_class(options.only_class, outcome.classes, "--class")
        entries = [entry for entry in entries if entry.rule.then == label]
        remarks.append(f"Shown: the {plural(len(entries), 'rule')} for {word(label)}.")
    reordered = body.ordered and [entry.rule for entry in entries] != list(body.listed)
    if body.ordered:
        how = "in the order of the Order column, not as listed" if reordered else "from the top"
        remarks.append(
            f"The first match wins: rules are tried {how}. Figures count the rows that reach a"
            " rule."
        )
    remarks += captions.guarantees(rule_set)
    headings = {}
    if rule_set.whole:
        if "cumulative" in outcome.LISTED:
            _accumulate(entries)
        remarks += outcome.remarks(rule_set.whole)
        headings = {name: FIGURES[name][0] for name in ("rows", "coverage", *outcome.LISTED)}
    if holdout:
        for name in ("rows", outcome.HEADLINE):
            headings[HOLDOUT + name] = f"Holdout {FIGURES[name][0].lower()}"
    fallbacks = () if body.ordered else body.fallbacks
    return Listing(entries, fallbacks, headings, reordered, remarks, _legend(rule_set, entries))


def _is_weak(rule: Rule, rule_set: RuleSet) -> bool:
    evidence, whole = rule.evidence, rule_set.whole
    if rule.is_fallback and rule.when:  # a list's guard against unknown values
        return False
    return bool(evidence and whole and rule_set.outcome.is_weak(rule.then, evidence, whole))


def _has_decayed(rule: Rule, unseen: Evidence, figures: Figures, rule_set: RuleSet) -> bool:
    """Its accuracy fell, or its rate or mean moved."""
    outcome = rule_set.outcome
    then, now = figures.get(outcome.HEADLINE), figures[HOLDOUT + outcome.HEADLINE]
    if (
        not rule.evidence
        or then is None
        or now is None
        or (outcome.HEADLINE == "accuracy" and now > then)
    ):
        return False
    chance = chance_of_change((outcome, outcome), rule.evidence, unseen, then, now)
    return chance < DECAY / len(rule_set.body.listed)


def _sorted(entries: list[Entry], rule_set: RuleSet, given: str | None) -> list[Entry]:
    sort = given or rule_set.outcome.SORT
    if sort not in SORTS:
        raise RulegenError(f"--sort: {quoted(sort)} is unknown. {suggest(sort, SORTS)}")
    if given not in (None, "order") and rule_set.whole is None:
        raise RulegenError("--sort needs figures, but these rules have none. Add --data DATA.")
    outcome = rule_set.outcome
    figure = sort if sort in (*outcome.LISTED, "order", "coverage") else outcome.HEADLINE
    return sorted(entries, key=lambda entry: -(entry.figures.get(figure) or 0))


def _holdout_remark(rule_set: RuleSet, holdout: Mapping[str, Evidence]) -> str:
    fit = rule_set.outcome.describe_fit([(r.then, holdout[r.id]) for r in rule_set.all_rules])
    return f"Holdout: {fit} on {plural(total(holdout.values()).rows, 'unseen row')}."


def _accumulate(entries: Sequence[Entry]) -> None:
    """The share of the positives found so far. A rule's own is its coverage times its lift."""
    found = 0.0
    for entry in entries:
        found += entry.figures.get("coverage", 0) * (entry.figures.get("lift") or 0)
        entry.figures["cumulative"] = round(found, 9)


def _legend(rule_set: RuleSet, entries: Sequence[Entry]) -> list[str]:
    if rule_set.whole is None:
        return ["The figures are unknown. Recount them with: rulegen compile RULES --data DATA"]
    rows = f"Figures are on the {captions.counted_on(rule_set)} rows; new rows usually score lower."
    lines = [rows, rule_set.outcome.terms()]
    if any(entry.weak for entry in entries):
        lines.append(f"! Weak: {rule_set.outcome.WEAK}")
    if any(entry.decayed for entry in entries):
        lines.append(
            f"↓ Decayed: its {rule_set.outcome.HEADLINE} on the holdout differs beyond chance."
        )
    if not rule_set.body.answered:
        lines.append(
            "An edit left some figures unknown. Recount: rulegen compile RULES --data DATA"
        )
    return lines
