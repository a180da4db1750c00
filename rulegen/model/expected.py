"""The score to expect of rules on rows that they were not learned from."""

from typing import NamedTuple

from rulegen.model.columns.column import Label

MEASURES = ("accuracy", "precision", "r2", "cost", "deviance", "last_band_rate")
LOWER_IS_BETTER = ("cost", "deviance", "last_band_rate")
OF_ONE_CLASS = ("precision", "last_band_rate")  # whose baseline is the table's rate
METHODS = ("cross-validation", "holdout", "training")
LOW_RECALL = 0.5


class RareClass(NamedTuple):
    label: Label
    recall: float  # the share of its new rows that the rules find

    @property
    def is_mostly_missed(self) -> bool:
        return self.recall < LOW_RECALL


class Expected(NamedTuple):
    measure: str
    value: float
    low: float  # this and `high` are the 95% range
    high: float
    baseline: float  # the score of always giving one answer
    method: str
    rare: RareClass | None = None

    @property
    def beats_baseline(self) -> bool:
        """Whether the whole range is better than the baseline."""
        if self.measure in LOWER_IS_BETTER:
            return self.high < self.baseline
        return self.low > self.baseline
