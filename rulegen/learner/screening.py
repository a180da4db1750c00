"""Leave out columns that only name their rows, and point out one that gives the target away."""

import re

import numpy as np

from rulegen.errors import note, quoted
from rulegen.formats.raw import Array
from rulegen.learner.dataset import Dataset, Profile
from rulegen.learner.histograms import Histograms, HistogramSource
from rulegen.learner.nodes import GrowingNode
from rulegen.learner.objectives import ClassObjective
from rulegen.learner.trees.cuts import starts_of

FEW = 20  # values, or errors: too few to tell anything from
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|number|key|index)$)|[a-z](Id|ID)$")
# A column that gives the target away leaves this share of the baseline's errors or variance, or
# is right for this share of each class.
LEAK, QUANTITY_LEAK, COPY = 0.15, 0.02, 0.87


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
    """Where the values or bins of one column leave little of the target to explain."""
    objective = source.objective
    if len(source.bins) < 2 or objective.rows(objective.whole) < 2 * FEW:
        return
    [root] = source.histograms([GrowingNode(None, None, objective.whole)])
    starts = starts_of(root.column)
    if isinstance(objective, ClassObjective):
        leaks = _gives_classes_away(root, starts, source, objective)
    else:  # a cell of one row has no noise, so only the others' count
        freedom = np.add.reduceat(objective.rows(root.sums) - 1, starts)
        left = np.add.reduceat(objective.noise(root.sums), starts)
        leaks = (freedom >= FEW) & (left < QUANTITY_LEAK * freedom)
    if leaks.any():
        names = [quoted(source.bins[column].column.name) for column in root.column[starts[leaks]]]
        note(
            f"{min(names)} alone nearly gives the target away. If it is known only after the"
            f" outcome, leave it out with --ignore {min(names)}."
        )


def _gives_classes_away(
    root: Histograms, starts: Array, source: HistogramSource, objective: ClassObjective
) -> Array:
    """For each column: it removes most errors, or it is a copy of the target with some mistakes."""
    wrong, stakes = objective.loss(objective.whole), objective.stakes(root.sums)
    ordered = np.array([bins.column.is_ordered and len(bins) > FEW for bins in source.bins])
    left = np.add.reduceat(objective.loss(root.sums), starts).astype(float)
    # Memorising is no leak: half an error is charged for each value of a nominal column, and for
    # each change of class along a measured one. A measurement must also be clear of chance.
    majority = stakes.argmax(axis=0)
    charged = ~ordered[root.column] | (majority != np.roll(majority, 1))
    left += np.add.reduceat(charged, starts, dtype=np.intp) // 2
    left += np.where(ordered[root.column[starts]], np.sqrt(wrong), 0)

    shares = stakes / np.maximum(objective.stakes(objective.whole), 1e-9)[:, None]
    mean_recall = np.add.reduceat(shares.max(axis=0), starts) / len(shares)
    few_values = np.diff(starts, append=len(majority)) <= len(shares) + 1
    leaks: Array = (left <= LEAK * wrong + len(shares) / 2) | (few_values & (mean_recall >= COPY))
    return leaks if wrong >= FEW else np.zeros_like(leaks)
