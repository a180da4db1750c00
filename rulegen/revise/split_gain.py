"""What a split gains on the rows that chose it, and on rows that did not."""

import math
from collections.abc import Sequence

from rulegen.model.outcomes.base import Outcome, Statistics, total
from rulegen.model.outcomes.quantity import Quantity

# With fewer holdout rows, or fewer outside their commonest class, a gain is mostly luck.
MIN_HOLDOUT_ROWS, MIN_HOLDOUT_CASES = 30, 10


def training_gain(outcome: Outcome, parts: Sequence[Statistics]) -> float:
    """Return the share of some rows' impurity that dividing them into these parts removes."""
    before = outcome.impurity(total(parts))
    removed = before - sum(outcome.impurity(part) for part in parts if part.rows)
    return round(max(removed / before, 0.0), 6) if before > 0 else 0.0


def holdout_gain(
    outcome: Outcome,
    parts: Sequence[Statistics],
    whole: Statistics,
    holdout_outcome: Outcome,
    holdout_parts: Sequence[Statistics],
) -> float | None:
    """Return the share of the holdout's impurity that each part's training figures explain.

    For amounts that is R². It is negative where those figures mislead, and None where the holdout
    is too small to say. `whole` has all the training rows.
    """
    held_out = total(holdout_parts)
    if not (_is_large_enough(holdout_outcome, held_out) and holdout_outcome.impurity(held_out)):
        return None
    node, loss = total(parts), 0.0
    for part, held_part in zip(parts, holdout_parts):
        basis = part if part.rows else node
        if isinstance(outcome, Quantity):
            loss += outcome.squared_error(held_part, outcome.answer(basis, whole))
        else:
            loss += _log_loss(outcome, basis, holdout_outcome, held_part)
    return round(1 - loss / holdout_outcome.impurity(held_out), 6) + 0.0


def _is_large_enough(outcome: Outcome, rows: Statistics) -> bool:
    counts = outcome.counts(rows)
    has_cases = not counts or rows.rows - max(counts) >= MIN_HOLDOUT_CASES
    return has_cases and rows.rows >= MIN_HOLDOUT_ROWS


def _log_loss(
    outcome: Outcome, training: Statistics, holdout_outcome: Outcome, held_out: Statistics
) -> float:
    """Return the bits that the training shares lose on holdout rows.

    Half a row of each class is added to the training rows, so that no loss is infinite.
    """
    shares, classes = outcome.shares(training), holdout_outcome.classes
    loss = 0.0
    for label, weight in zip(classes, holdout_outcome.weights(held_out)):
        rows = shares.get(label, 0.0) * training.rows
        loss -= float(weight) * math.log2((rows + 0.5) / (training.rows + len(classes) / 2))
    return loss
