"""Warn when the target is a sum or difference of columns, so the rules only imitate arithmetic."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from rulegen.errors import holding_notes, quoted, warn
from rulegen.formats.raw import Array
from rulegen.interface import option_name
from rulegen.learner.data.dataset import Dataset, columns_of
from rulegen.model.ruleset import RuleSet
from rulegen.table.amounts import LARGEST_AMOUNT, numbers_of

FEWEST_ROWS, MOST_ROWS, MOST_COLUMNS = 20, 1000, 40
MIN_MATCHING = 0.95  # of the rows, since a few totals may have been mistyped
TOLERANCE = 0.01  # of the target's typical distance from its median, to allow for rounding


def point_out_total(dataset: Dataset, rule_set: RuleSet) -> None:
    """Give a note if the target adds up from columns, and the rules use any of them."""
    classes = rule_set.outcome.classes
    if classes and (len(classes) <= 2 or isinstance(classes[0], str)):
        return
    numeric = [c.name for c in columns_of(dataset) if c.kind == "numeric" and not c.formula]
    used = {name for column in rule_set.used for name in column.sources}
    names = sorted(numeric, key=lambda name: name not in used)[:MOST_COLUMNS]
    if len(names) < 2 or names[0] not in used:
        return
    target, cells = _sample(dataset, names)
    if len(target) < FEWEST_ROWS:
        return
    tolerance = TOLERANCE * np.median(np.abs(target - np.median(target))) + 1e-9 * np.abs(target)

    def adds_up(total: Array) -> bool:
        return bool(np.mean(np.abs(total - target) <= tolerance) >= MIN_MATCHING)

    if any(map(adds_up, cells.T)):
        return  # a copy of the target has a warning of its own
    for signs in _signs_to_try(target, cells, len(used.intersection(names))):
        parts = {name: sign for name, sign in zip(names, signs) if sign}
        if used.intersection(parts) and adds_up(cells @ signs):
            added = " + ".join(quoted(name) for name in parts if parts[name] > 0) or "0"
            subtracted = "".join(f" - {quoted(name)}" for name in parts if parts[name] < 0)
            warn(
                f"The target {quoted(rule_set.outcome.target)} equals {added}{subtracted}, so the"
                " rules only imitate that arithmetic. Leave out any part that is known only"
                f" after the outcome, with {option_name('ignore')}."
            )
            return


def _sample(dataset: Dataset, names: list[str]) -> tuple[Array, Array]:
    """Return the target and these columns, with blanks as 0, for some rows whose target is not 0.

    Rows of zeros would add up whatever the columns are.
    """
    with holding_notes():
        table = dataset.only(names).sample()
    table = table.take(np.arange(0, len(table), max(1, len(table) // MOST_ROWS)))
    classes = np.array(table.response.outcome.classes, dtype=float)
    target = classes[table.response.labels] if len(classes) else table.response.amounts.value
    cells = np.column_stack([numbers_of(table.feature[name]) for name in names])
    cells = np.nan_to_num(cells).clip(-LARGEST_AMOUNT, LARGEST_AMOUNT)
    kept = (target != 0) & (np.abs(target) <= LARGEST_AMOUNT)
    return target[kept], cells[kept]


def _signs_to_try(target: Array, cells: Array, used: int) -> Iterator[Array]:
    """Yield a coefficient of -1, 0 or 1 for each column. The rules use the first `used` columns.

    Every pair is tried, and least squares proposes the longer sums.
    """
    width = cells.shape[1]
    unit = np.eye(width)
    for first, second in combinations(range(width), 2):
        if first < used:
            yield unit[first] + unit[second]
            yield unit[first] - unit[second]
            yield unit[second] - unit[first]
    for size in (used, width):
        coefficients = np.linalg.lstsq(cells[:, :size], target)[0]
        yield np.pad(coefficients.round().clip(-1, 1), (0, width - size))
