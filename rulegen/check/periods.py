"""Each period's decisions, and how far its rows are spread over the rules as they once were."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rulegen.check.decisions import Decision, decisions
from rulegen.check.observation import Observed
from rulegen.model.analysis.drift import ALARM
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.outcomes.significance import fisher_test
from rulegen.model.ruleset import RuleSet

# By the convention of credit scoring, a population with a lower index is stable.
STABLE_PSI = 0.1
EMPTY_SHARE = 0.0001  # stands for a share of 0, which would make the index infinite


@dataclass(frozen=True)
class Period:
    name: str | None  # such as 2024-06, or None for the rows with a blank date
    statistics: Statistics  # of all its rows
    decisions: list[Decision]
    level: float | None  # the rate or mean of all its rows that have an outcome
    psi: float | None  # the population stability index, if the rules have earlier figures
    shifted: bool  # some rule's share has changed by more than chance explains


def review_periods(observed: Observed) -> list[Period]:
    """Compare each period with the figures in the rule file."""
    if not observed.timeline:
        return []
    rule_set, outcome, periods = observed.rule_set, observed.outcome, []
    before = _saved_volumes(rule_set)
    for name, statistics in observed.timeline.periods.items():
        whole, psi, shifted = total(statistics), None, False
        if before:
            now = _with_rest([rows.volume for rows in statistics[: len(before) - 1]], whole)
            psi = stability_index(before, now)
            alarm = ALARM / len(observed.timeline.periods)
            shifted = _p_value(before, now, rule_set) < alarm
        level = outcome.level(whole) if outcome.SEGMENTS and whole.rows else None
        answered = replace(observed, statistics=statistics).sample.answered
        by_decision = decisions(outcome, answered, rule_set.task)
        periods.append(Period(name, whole, by_decision, level, psi, shifted))
    return periods


def stability_index(before: Sequence[int], now: Sequence[int]) -> float:
    """Return the population stability index of two counts of rows in the same groups."""
    pairs = zip(_shares(before), _shares(now))
    return math.fsum((new - old) * math.log(new / old) for old, new in pairs)


def _shares(volumes: Sequence[int]) -> list[float]:
    rows = sum(volumes)
    return [volume / rows or EMPTY_SHARE for volume in volumes]


def _saved_volumes(rule_set: RuleSet) -> list[int] | None:
    """Return the rows that each rule had when it was counted, unless any is unknown."""
    listed, whole = rule_set.body.listed, rule_set.whole
    if not (whole and whole.volume and all(map(rule_set.statistics, listed))):
        return None
    return _with_rest(list(map(rule_set.volume, listed)), whole)


def _with_rest(volumes: list[int], whole: Statistics) -> list[int]:
    """Add one group for the remaining rows, which are those of a tree's fallbacks."""
    return [*volumes, whole.volume - sum(volumes)]


def _p_value(before: Sequence[int], now: Sequence[int], rule_set: RuleSet) -> float:
    """Test whether any rule's share has changed, with Bonferroni's correction."""
    effect, rows_before, rows_now = rule_set.outcome.design_effect, sum(before), sum(now)
    tests = (
        fisher_test(old / effect, rows_before / effect, new / effect, rows_now / effect)
        for old, new in zip(before, now)
        if _is_worth_testing(old, rows_before, new, rows_now)
    )
    return min(tests, default=1) * len(before)


def _is_worth_testing(old: int, rows_before: int, new: int, rows_now: int) -> bool:
    """Whether two shares are over two standard errors apart. Closer ones raise no alarm."""
    share = (old + new) / (rows_before + rows_now)
    variance = share * (1 - share) * (1 / rows_before + 1 / rows_now)
    return abs(new / rows_now - old / rows_before) > 2 * math.sqrt(variance)
