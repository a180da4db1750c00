"""Cross-validate the search for alerts at several capacities.

Throughout, `taken` counts the rows that fixed rules flag in any case, and `whole` the table.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.learner.alerts.bin_grid import Alert
from rulegen.learner.alerts.sample import AlertSample
from rulegen.learner.alerts.search import STRETCH
from rulegen.model.outcomes.base import Statistics
from rulegen.model.outcomes.significance import wilson_interval
from rulegen.model.outlook import Catch

ROUNDS_A_FOLD = 2
# A one-sided test at 2.5%, with the Bonferroni correction for the six capacities that are tried.
Z_ABOVE_CHANCE = 2.64


class Trial(NamedTuple):
    """The result of cross-validating the search at one capacity."""

    capacity: float
    flagged: Array  # a mask of the rows flagged by the rules of the fold that held them out
    catch: Catch  # on the held-out rows
    training_catch: Catch  # of the same rules, on the rows that chose them


def cross_validate(sample: AlertSample, capacities: Sequence[float]) -> list[Trial]:
    """Try each capacity, largest first so that each search starts from the last one's rules."""
    capacities = sorted(set(capacities), reverse=True)
    flagged = np.zeros((len(capacities), len(sample.open)), dtype=bool)
    # How many folds flag each row while they train on it.
    times_flagged, times_trained = np.zeros(flagged.shape), np.zeros(len(sample.open))
    for search, held_out in sample.folds:
        alerts: list[Alert] = []
        search.stretch = STRETCH  # so that earlier trials do not affect these
        for j, capacity in enumerate(capacities):
            alerts = search.run(capacity * sample.share_in(search), ROUNDS_A_FOLD, alerts)
            mask = sample.flagged(alerts)
            flagged[j] |= mask & held_out
            times_flagged[j] += mask & search.usable
        times_trained += search.usable
    return [
        Trial(capacity, mask, sample.catch(mask, sample.tested), sample.catch(times, times_trained))
        for capacity, mask, times in zip(capacities, flagged, times_flagged)
    ]


def joint_precision(sample: AlertSample, catch: Catch, taken: Statistics) -> float:
    """Return the precision of the fixed rules and the new ones together."""
    old = float(sample.outcome.size(taken))
    new = catch.flagged * float(sample.weight[sample.open].sum())
    return (old * sample.outcome.level(taken) + new * catch.precision) / (old + new or 1)


def effective_rows(sample: AlertSample, trial: Trial, taken: Statistics) -> float:
    """Return Kish's effective number of the rows on which a trial's joint precision rests."""
    weights = sample.weight[trial.flagged]
    held_out = float(weights.sum() ** 2 / ((weights**2).sum() or 1))
    return sample.outcome.independent_rows(held_out) + sample.outcome.effective_rows(taken)


def assured_precision(
    sample: AlertSample, trial: Trial, whole: Statistics, taken: Statistics
) -> float:
    """Return the held-out precision less a standard error, and no more than the evidence shows.

    The best of several trials is chosen, so one that does not clearly beat chance counts as chance.
    """
    precision = joint_precision(sample, trial.catch, taken)
    rows, chance = effective_rows(sample, trial, taken), sample.outcome.level(whole)
    if not rows:
        return 0.0
    if wilson_interval(precision * rows, rows, Z_ABOVE_CHANCE)[0] <= chance:
        return min(precision, chance)
    return wilson_interval(precision * rows, rows, z=1)[0]
