"""Leave out columns that only name their rows, and point out one that gives the target away."""

import re

import numpy as np

from rulegen.errors import note, quoted
from rulegen.learner.cuts import starts_of
from rulegen.learner.dataset import Dataset, Profile
from rulegen.learner.histograms import HistogramSource
from rulegen.learner.nodes import GrowingNode
from rulegen.learner.objectives import ClassObjective

FEW = 20  # values, or errors: too few to tell anything from
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|number|key|index)$)|[a-z](Id|ID)$")
LEAK = 0.02  # of the baseline's errors: what a column that gives the target away leaves


def without_ids(dataset: Dataset, leave_out: bool) -> Dataset:
    keep = []
    for profile in dataset.profiles:
        name, kind = profile.column.name, profile.column.kind
        reason = None if name in dataset.named else id_like(profile)
        if reason and leave_out:
            note(f"Left out {quoted(name)}: it looks {reason}. To keep it, name it with --{kind}.")
            continue
        if reason:
            note(f"{quoted(name)} looks {reason}. To leave it out, name it with --ignore.")
        keep.append(name)
    return dataset.only(keep)


def id_like(profile: Profile) -> str | None:
    """Why a column cannot say anything about new rows, if it cannot."""
    if profile.distinct <= FEW:
        return None
    if profile.column.kind == "nominal" and 2 * profile.distinct > profile.present:
        what = "times of day" if profile.times_of_day else "an ID"
        return f"like {what} ({profile.distinct:,} values in {profile.present:,} rows)"
    if profile.span is not None and profile.distinct == profile.present:
        # Measurements that never repeat do not fill their range so well.
        if profile.span < 1.25 * profile.distinct:
            return "like a row counter"
        if ID_NAME.search(profile.column.name):
            return "like an ID (whole numbers that never repeat)"
    return None


def point_out_leak(source: HistogramSource) -> None:
    """Where each value or bin of one column is almost always one class."""
    objective = source.objective
    if not isinstance(objective, ClassObjective):
        return
    wrong = objective.loss(objective.whole)
    if len(source.bins) < 2 or wrong < FEW:
        return
    [root] = source.histograms([GrowingNode(None, None, objective.whole)])
    starts = starts_of(root.column)
    errors_left = np.add.reduceat(objective.loss(root.sums), starts)
    # Memorising is no leak: half an error is charged for each value of a nominal column, and for
    # each change of class along an ordered one.
    majority = objective.stakes(root.sums).argmax(axis=0)
    ordered = np.array([bins.column.is_ordered for bins in source.bins])[root.column]
    errors_left += (
        np.add.reduceat(~ordered | (majority != np.roll(majority, 1)), starts, dtype=np.intp) // 2
    )
    if errors_left.min() <= LEAK * wrong + len(objective.outcome.classes) / 2:
        name = quoted(source.bins[root.column[starts[errors_left.argmin()]]].column.name)
        note(
            f"{name} alone nearly gives the target away. If it is known only after the outcome, "
            f"leave it out with --ignore {name}."
        )
