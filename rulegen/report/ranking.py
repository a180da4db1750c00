"""The gains of rules for a rate: how many cases the rows with the highest rates hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rulegen.model.language.words import percent, word
from rulegen.model.outcomes.base import Figures, Statistics
from rulegen.model.outcomes.rate import Rate
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

TOP = 0.1  # the share of the rows that listings speak of


class Point(NamedTuple):
    """The shares of all rows and cases, down to and including a rule."""

    rule: str
    rows: float
    cases: float


@dataclass(frozen=True)
class Gains:
    points: list[Point]
    cutoff: Point  # the last rule whose rate reaches it

    def cases_in(self, rows: float) -> float:
        """Within a rule nothing ranks the rows, so a part of it has its cases in proportion."""
        before = Point("", 0, 0)
        for point in self.points:
            if point.rows >= rows and point.rows > before.rows:
                part = (rows - before.rows) / (point.rows - before.rows)
                return before.cases + part * (point.cases - before.cases)
            before = point
        return 1.0

    def rules_in(self, rows: float) -> str:
        whole = [point for point in self.points if point.rows <= rows + 1e-9]
        ids = ", ".join(p.rule for p in whole) if len(whole) <= 8 else f"{len(whole):,} rules"
        if whole and whole[-1].rows >= rows - 1e-9:
            return ids
        return f"{ids + ' and ' if ids else ''}part of {self.points[len(whole)].rule}"


def gains(rule_set: RuleSet, figures: Sequence[Figures] | None = None) -> Gains | None:
    """Rules rank by their own rates. `figures` count all rules and fallbacks on other rows."""
    outcome, whole, listed = rule_set.outcome, rule_set.whole, rule_set.body.listed
    if rule_set.task.has_limits or not (isinstance(outcome, Rate) and whole and rule_set.answered):
        return None

    def basis(rule: Rule) -> Statistics:
        own = rule_set.basis(rule)
        return own if own and own.rows else whole

    counted = zip(rule_set.all_rules, figures or map(rule_set.figures, listed))
    points, cutoff, rows, cases = [], Point("", 0, 0), 0.0, 0.0
    for rule, own in sorted(counted, key=lambda pair: -outcome.level(basis(pair[0]))):
        if own["rows"]:
            rows, cases = rows + own["coverage"], cases + own["cases"]
            points.append(Point(rule.id, rows, cases))
            cutoff = (
                points[-1] if outcome.answer(basis(rule), whole) == outcome.positive else cutoff
            )
    if rows < 1 - 1e-9:
        points.append(Point("the fallbacks", 1, 1))
    return Gains(points, cutoff) if cases else None


def top_remark(rule_set: RuleSet) -> list[str]:
    outcome, whole = rule_set.outcome, rule_set.whole
    if not (isinstance(outcome, Rate) and whole and (curve := gains(rule_set))):
        return []
    share, cases = curve.cases_in(TOP), outcome.correct(outcome.positive, whole)
    count = ", by weight" if outcome.weight else f", about {round(share * cases):,} of {cases:,}"
    return [
        f"The {TOP:.0%} of {'the weight' if outcome.weight else 'rows'} with the highest rates"
        f" ({curve.rules_in(TOP)}) hold{'s' * bool(outcome.weight)}"
        f" {percent(share)} of all {word(outcome.positive)}{count}."
    ]
