"""Warn of target leakage: columns that give the target away."""

from collections.abc import Collection

import numpy as np

from rulegen.errors import plural, quoted, some, warn
from rulegen.formats.raw import Array
from rulegen.interface import option_name
from rulegen.learner.data.histograms import Histograms, HistogramSource
from rulegen.learner.data.nodes import GrowingNode
from rulegen.learner.objectives.classes import ClassObjective
from rulegen.learner.screening.identifiers import FEW
from rulegen.table.column_status import Reason, record_status

# A column that gives the target away leaves this share of the baseline's errors or variance, or
# is right for this share of each class.
LEAK, QUANTITY_LEAK, COPY = 0.15, 0.02, 0.87


def point_out_leak(source: HistogramSource, used: Collection[str]) -> None:
    """Give a note for up to three used columns that alone explain nearly all of the target."""
    objective = source.objective
    if len(source.bins) < 2 or objective.rows(objective.whole) < 2 * FEW:
        return
    [root] = source.histograms([GrowingNode(None, None, objective.whole)])
    starts = root.starts
    if isinstance(objective, ClassObjective):
        leaks = _gives_classes_away(root, starts, source, objective)
    else:  # a cell of one row has no noise, so only the others' count
        degrees_of_freedom = np.add.reduceat(objective.rows(root.sums) - 1, starts)
        residual = np.add.reduceat(objective.noise(root.sums), starts)
        leaks = (degrees_of_freedom >= FEW) & (residual < QUANTITY_LEAK * degrees_of_freedom)
    names = (source.bins[column].column.name for column in root.column[leaks])
    leaking = sorted(name for name in names if name in used)
    for name in leaking:
        record_status(name, Reason.LEAK)
    if len(leaking) == 1:
        name = quoted(leaking[0])
        warn(
            f"{name} alone nearly gives the target away. If it is known only after the"
            f" outcome, leave it out with {option_name('ignore', placeholder=name)}."
        )
    elif leaking:
        warn(
            f"Each of {plural(len(leaking), 'column')} alone nearly gives the target away:"
            f" {some(leaking)}. Leave out any that is known only after the outcome, with"
            f" {option_name('ignore')}."
        )


def _gives_classes_away(
    root: Histograms, starts: Array, source: HistogramSource, objective: ClassObjective
) -> Array:
    """Mark the columns that remove most errors, or are a copy of the target with a few mistakes."""
    wrong, weights = objective.loss(objective.whole), objective.class_weights(root.sums)
    ordered = np.array([bins.column.is_ordered and len(bins) > FEW for bins in source.bins])
    residual = np.add.reduceat(objective.loss(root.sums), starts).astype(float)
    # Memorising is no leak, so half an error is added for each value of a nominal column, and for
    # each change of class along a measured one. A measurement must also be clear of chance.
    majority = weights.argmax(axis=0)
    penalised = ~ordered[root.column].repeat(root.lengths) | (majority != np.roll(majority, 1))
    residual += np.add.reduceat(penalised, starts, dtype=np.intp) // 2
    residual += np.where(ordered[root.column], np.sqrt(wrong), 0)

    shares = weights / np.maximum(objective.class_weights(objective.whole), 1e-9)[:, None]
    mean_recall = np.add.reduceat(shares.max(axis=0), starts) / len(shares)
    few_values = root.lengths <= len(shares) + 1
    removes_most_errors = residual <= LEAK * wrong + len(shares) / 2
    leaks: Array = removes_most_errors | (few_values & (mean_recall >= COPY))
    leaks[_blank_for_a_class(root, starts, objective)] = True
    return leaks if wrong >= FEW else np.zeros_like(leaks)


def _blank_for_a_class(root: Histograms, starts: Array, objective: ClassObjective) -> Array:
    """Mark the columns that are blank, or else filled in, for one class and hardly any other."""
    is_blank = root.bin == root.missing_bin[root.column].repeat(root.lengths)
    sizes = objective.whole[: objective.classes, None]
    blanks = np.add.reduceat(root.sums[: objective.classes] * is_blank, starts, axis=1)
    strays = [side.sum(axis=0) - side + (sizes - side) for side in (blanks, sizes - blanks)]
    fewer = np.minimum(sizes, sizes.sum() - sizes)
    leaks: Array = ((np.minimum(*strays) <= LEAK * fewer) & (fewer >= FEW)).any(axis=0)
    return leaks
