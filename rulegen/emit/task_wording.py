"""What reports say about alerts and bands, and about the limits that they break."""

import math
from collections.abc import Sequence

from rulegen.emit.alerts import describe_alerts, describe_limits
from rulegen.emit.outcome_wording import RateWording, Wording
from rulegen.errors import plural
from rulegen.model.language.words import percent, printable, word
from rulegen.model.outcomes.base import Statistics
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Band, Breach, Task


class AlertWording(RateWording):
    LISTED = ("coverage", "rate", "cases")
    AUDITED = (
        "value",
        "matches",
        "matches_rate",
        "matches_cases",
        "matches_value",
        "changed_if_dropped",
    )
    SORT = "order"
    WEAK = "the rule has too few rows to be sure that it does better than chance."
    RANKS_ROWS = False

    @property
    def gives_alerts(self) -> bool:
        return True

    def describe_limits(self, task: Task) -> list[str]:
        return [describe_limits(task)] if task.has_limits else []

    def purpose(self) -> str:
        return f"flags rows. Cases are the {self.cases}"

    def describe_size(self, count: int, ordered: bool) -> str:
        return plural(count, "alert rule")

    def describe_direction(self, increasing: bool) -> str:
        return f"a row never {'loses' if increasing else 'gains'} an alert"

    def describe_basis(self, rule_set: RuleSet) -> list[str]:
        return []

    def describe_required_rate(self, task: Task, rate: float) -> str:
        return f"the {percent(rate)} {'that is asked for' if task.precision else 'of all rows'}"

    def in_short(self, rule_set: RuleSet) -> list[str]:
        return describe_alerts(rule_set, self.outcome)

    def describe_totals(self, rule_set: RuleSet) -> list[str]:
        """`in_short` gives the totals of alerts."""
        return []

    def remarks(self, whole: Statistics) -> list[str]:
        """Alerts have no cutoff, and `in_short` gives the table's rate."""
        return [f"Cases are the {self.cases}.", *Wording.remarks(self, whole)]


class BandWording(RateWording):
    LISTED = ("coverage", "rate", "rate_interval", "cases")
    SORT = "order"
    WEAK = "the rule has too few rows to be sure of its rate."
    RANKS_ROWS = False

    def describe_direction(self, increasing: bool) -> str:
        return f"a row never moves to a band with a {'lower' if increasing else 'higher'} rate"

    def describe_basis(self, rule_set: RuleSet) -> list[str]:
        return ["The bands run from the highest rate of cases to the lowest."]

    def describe_limits(self, task: Task) -> list[str]:
        last = word(task.bands[-1].name)
        return [
            f"The bands are {describe_bands(task.bands)}. The band {last} takes the remaining rows."
        ]

    def in_short(self, rule_set: RuleSet) -> list[str]:
        return self.describe_limits(rule_set.task)


def describe_bands(bands: Sequence[Band]) -> str:
    return ", ".join(printable(str(band)) for band in bands)


def describe_breach(breach: Breach) -> str:
    if breach.limit == "budget":
        alerts = f"{plural(breach.rows, 'alert')} ({breach.actual:.2%})"
        return f"{alerts} are over the budget of {breach.allowed}."
    band, allowed = word(breach.band or ""), percent(breach.allowed)
    if breach.limit == "share":
        rows = f"{plural(breach.rows, 'row')} ({percent(breach.actual)})"
        return f"The band {band} has {rows}, where its share should be {allowed}."
    rate = percent(math.floor(breach.actual * 1000) / 1000)  # rounding up could reach the limit
    if breach.limit == "rate":
        return f"The band {band} has a rate of {rate}, which should be above {allowed}."
    return f"A precision of {rate} is below the required {allowed}."
