"""The gains of rules for a rate: how many cases the rows with the highest rates hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rulegen.emit.wording import wording
from rulegen.model.language.words import percent, rows_where
from rulegen.model.outcomes.base import Figures, Statistics
from rulegen.model.outcomes.rate import Rate
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

TOP = 0.1  # listings say how many cases lie in this share of the rows, taken from the top


class Point(NamedTuple):
    """The shares of all rows and cases, down to and including a rule."""

    rule: str
    rows: float
    cases: float


@dataclass(frozen=True)
class Gains:
    points: list[Point]
    cutoff: Point  # the last rule whose rate reaches the cutoff

    def cases_in(self, rows: float) -> float:
        """Return the share of cases in this top share of rows, interpolating within a rule."""
        before = Point("", 0, 0)
        for point in self.points:
            if point.rows >= rows and point.rows > before.rows:
                part = (rows - before.rows) / (point.rows - before.rows)
                return before.cases + part * (point.cases - before.cases)
            before = point
        return 1.0

    def rules_in(self, rows: float) -> str:
        """Name the rules that make up this top share of rows."""
        inside = [point for point in self.points if point.rows <= rows + 1e-9]
        ids = ", ".join(p.rule for p in inside) if len(inside) <= 8 else f"{len(inside):,} rules"
        if inside and inside[-1].rows >= rows - 1e-9:
            return ids
        return f"{ids + ' and ' if ids else ''}part of {self.points[len(inside)].rule}"


def gains(rule_set: RuleSet, figures: Sequence[Figures] | None = None) -> Gains | None:
    """Rank the rules by their saved rates. `figures` count each rule and fallback on new rows."""
    outcome, whole = rule_set.outcome, rule_set.whole
    if not (wording(rule_set).RANKS_ROWS and whole and rule_set.answered):
        return None
    unlabelled = (
        any(shares.get("unlabelled") for shares in figures) if figures else whole.unlabelled
    )
    if outcome.weight and unlabelled:  # shares of the weight then include rows with no outcome
        return None

    def basis(rule: Rule) -> Statistics:
        statistics = rule_set.basis(rule)
        return statistics if statistics and statistics.rows else whole

    counted = zip(rule_set.all_rules, figures or map(rule_set.figures, rule_set.body.listed))
    # Cases are only known among the rows with an outcome, so the curve is of those.
    labelled = sum(shares["rows"] for shares in figures) if figures else whole.rows
    points, cutoff, rows, cases = [], Point("", 0, 0), 0.0, 0.0
    for rule, shares in sorted(counted, key=lambda pair: -outcome.level(basis(pair[0]))):
        if shares["rows"]:
            rows += shares["coverage"] if outcome.weight else shares["rows"] / labelled
            cases += shares["cases"]
            points.append(Point(rule.id, rows, cases))
            if outcome.answer(basis(rule), whole) == outcome.positive:
                cutoff = points[-1]
    if rows < 1 - 1e-9:
        points.append(Point("the fallbacks", 1, 1))
    return Gains(points, cutoff) if cases else None


def top_remark(rule_set: RuleSet) -> list[str]:
    """Say how many cases the rows with the highest rates hold, if the rules rank rows."""
    outcome, whole = rule_set.outcome, rule_set.whole
    if outcome.actions:  # a policy's rows are told apart by their decision, not by rank
        return []
    if not (isinstance(outcome, Rate) and whole and (curve := gains(rule_set))):
        return []
    share, cases = curve.cases_in(TOP), outcome.correct(outcome.positive, whole)
    rows, hold, count = "rows", "hold", f"about {round(share * cases):,} of {cases:,}"
    if whole.unlabelled:
        rows = "labelled rows"
    if outcome.weight:
        rows, hold, count = "the weight", "holds", "by weight"
    return [
        f"The {TOP:.0%} of {rows} with the highest rates ({curve.rules_in(TOP)}) {hold}"
        f" {percent(share)} of the {rows_where(outcome.target, outcome.positive)}, {count}."
    ]
