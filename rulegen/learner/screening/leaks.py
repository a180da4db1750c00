"""Point out the columns that give the target away."""

from collections.abc import Collection

import numpy as np

from rulegen.errors import note, quoted
from rulegen.formats.raw import Array
from rulegen.learner.data.histograms import Histograms, HistogramSource
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.classes import ClassObjective
from rulegen.learner.screening.identifiers import FEW
from rulegen.learner.trees.cuts import starts_of

# A column that gives the target away leaves this share of the baseline's errors or variance, or
# is right for this share of each class.
LEAK, QUANTITY_LEAK, COPY = 0.15, 0.02, 0.87


def point_out_leak(source: HistogramSource, used: Collection[str]) -> None:
    """Where the values or bins of a used column leave little of the target to explain."""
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
    names = (source.bins[column].column.name for column in root.column[starts[leaks]])
    for name in map(quoted, sorted(name for name in names if name in used)[:3]):
        note(
            f"{name} alone nearly gives the target away. If it is known only after the outcome,"
            f" leave it out with --ignore {name}."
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
    leaks[_blank_for_a_class(root, starts, source, objective)] = True
    return leaks if wrong >= FEW else np.zeros_like(leaks)


def _blank_for_a_class(
    root: Histograms, starts: Array, source: HistogramSource, objective: ClassObjective
) -> Array:
    """For each column: it is blank, or else filled in, for one class and hardly any other."""
    is_blank = root.bin == np.array([len(bins.low) for bins in source.bins])[root.column]
    sizes = objective.whole[: objective.classes, None]
    blanks = np.add.reduceat(root.sums[: objective.classes] * is_blank, starts, axis=1)
    strays = [side.sum(axis=0) - side + (sizes - side) for side in (blanks, sizes - blanks)]
    fewer = np.minimum(sizes, sizes.sum() - sizes)
    found: Array = ((np.minimum(*strays) <= LEAK * fewer) & (fewer >= FEW)).any(axis=0)
    return found
