"""Tell whole numbers that only name things from those that measure or count them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulegen.formats.raw import Array
from rulegen.interface import option_name
from rulegen.model.columns.column import Column
from rulegen.table.account import report_status
from rulegen.table.column_status import Reason
from rulegen.table.features import Feature, Table, of_numbers
from rulegen.table.likeness import Likeness, trait_of
from rulegen.table.names import ID_NAME, names_a_code, names_a_measure, names_an_identifier
from rulegen.table.response import Response
from rulegen.table.selection import ColumnSelection

FEW_VALUES = 20  # too few for neighbours to show anything, so such a target is classes
NEARLY_ALL = 0.9  # a value that more subjects share may be constant within them by chance
YEARS = 1800, 2100
MOST_CELLS = 2_000_000  # in a table of counts by value and class


class WholeNumbers(NamedTuple):
    """A summary of a column that holds only whole numbers."""

    column: Column
    low: float
    high: float
    distinct: int
    present: int  # rows with a value

    @property
    def may_be_codes(self) -> bool:
        name = self.column.name
        if self.distinct <= 2 or not self.column.spelling.is_plain:
            return False
        if self.distinct == self.present and ID_NAME.search(name):
            return False  # screening leaves it out
        if names_an_identifier(name):
            return True
        if self.distinct <= FEW_VALUES or self.low < 0 or names_a_measure(name):
            return False
        return names_a_code(name) or self._repeat_like_codes

    @property
    def _repeat_like_codes(self) -> bool:
        """Whether they repeat, and either fill their range or have one length, but are no years."""
        fill_range = self.high - self.low < 2 * self.distinct
        one_length = len(str(int(self.low))) == len(str(int(self.high)))
        are_years = YEARS[0] <= self.low and self.high <= YEARS[1]
        return 2 * self.distinct <= self.present and (fill_range or one_length) and not are_years


def whole_numbers_in(features: Iterable[Feature], counts: Array | None) -> Iterable[WholeNumbers]:
    """Summarise the features that hold only whole numbers which a double keeps exactly."""
    for feature in features:
        values = feature.values
        if feature.column.kind != "numeric" or not len(values):
            continue
        if max(-values[0], values[-1]) < 1e15 and (values == np.floor(values)).all():
            has_value = feature.codes < len(values)
            present = np.count_nonzero(has_value) if counts is None else counts[has_value].sum()
            yield WholeNumbers(feature.column, values[0], values[-1], len(values), int(present))


def find_codes(
    columns: Iterable[WholeNumbers], chosen: ColumnSelection, rows_of: Callable[[list[str]], Table]
) -> list[str]:
    """Return the names of the columns that are codes, with a note for each.

    `rows_of` fetches the rows of some columns. It is called only where names leave a doubt.
    """
    settled = {*chosen.kinds, *chosen.named.columns, *chosen.uses, *chosen.constraints.directions}
    settled.update(name for c in chosen.requested.columns.values() for name in c.sources)
    suspects = [c.column.name for c in columns if c.column.name not in settled and c.may_be_codes]
    reasons = {name: "is named like an ID" for name in suspects if names_an_identifier(name)}
    if doubtful := [name for name in suspects if name not in reasons]:
        ids = list(reasons)
        reasons |= _reasons_from_rows(rows_of([*doubtful, *ids]), doubtful, ids)
    for name, reason in reasons.items():
        report_status(
            name,
            Reason.CODES,
            reason,
            f"To read codes as ordered numbers, use {option_name('numeric')}.",
            f"If a column identifies a person or another subject, use {option_name('group')}.",
        )
    return list(reasons)


def _reasons_from_rows(table: Table, names: list[str], ids: list[str]) -> dict[str, str]:
    outcomes, reasons = _outcome_trait(table.response), {}
    for name in names:
        feature = table.feature[name]
        if not 1 < len(feature.values) <= MOST_CELLS / table.response.slots:
            continue
        likeness = Likeness.of(feature, [outcomes], table.response.amounts.count)
        if names_a_code(name) and not likeness.shows_order:
            reasons[name] = "is named like a code"
        # A subject's score is repeated in each of its rows, so it seems to matter as a code does.
        elif likeness.shows_codes and not any(
            describes(feature, table.feature[key]) for key in ids
        ):
            reasons[name] = "has values that matter, but close numbers do not have similar outcomes"
    return reasons


def describes(feature: Feature, subject: Feature) -> bool:
    """Whether a column is constant within each subject, and is not just another name for it."""
    _, first_rows, subjects = np.unique(subject.codes, return_index=True, return_inverse=True)
    by_subject = feature.codes[first_rows]
    sizes = np.bincount(by_subject)
    is_shared = 2 * np.count_nonzero(sizes) <= len(by_subject) <= len(subjects) / 2
    varies = sizes.max() <= NEARLY_ALL * len(by_subject)
    return bool(is_shared and varies and (by_subject[subjects] == feature.codes).all())


def _outcome_trait(response: Response) -> Array:
    """Return each row's class, or the quantile of its quantity."""
    if response.outcome.classes:
        return response.labels
    return trait_of(quantity_feature(response), response.amounts.count)


def quantity_feature(response: Response) -> Feature:
    return of_numbers(Column(response.outcome.target, "numeric"), response.amounts.value)


def behaves_as_codes(target: Feature, inputs: Sequence[Feature], counts: Array | None) -> bool:
    """Whether the inputs tell the target's values apart, with no likeness between neighbours."""
    traits = (trait_of(feature, counts) for feature in inputs if feature.column.use == "input")
    return Likeness.of(target, traits, counts).shows_codes


def as_nominal(chosen: ColumnSelection, names: Sequence[str]) -> ColumnSelection:
    """Return the selection with these columns to be read as categories."""
    return replace(chosen, kinds=chosen.kinds | dict.fromkeys(names, "nominal"))
