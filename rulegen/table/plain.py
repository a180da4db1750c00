"""Read a column of plain numbers directly, without first finding its distinct texts.

Every cell is checked. Where the format could be in doubt, or a cell could call for a note, the
column is left to `Numbers` and `kinds`, so both ways give the same feature.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.formats.raw import Array, RawTable
from rulegen.model.columns.column import NO_VALUE, NUMBER, Column
from rulegen.table.distinct import batches_of, bytes_of
from rulegen.table.features import Feature, of_numbers
from rulegen.table.numbers import proves_decimal_point

EXACT = 1e15  # larger numbers may have more digits than a double keeps
FIRST_CELLS = 100  # searched for one whose point cannot mark thousands
MARKERS = [text for text in NO_VALUE if text != "NAN"]  # SQL needs a guard against NaN


class PlainNumbers(NamedTuple):
    feature: Feature
    proven_decimal: str = ""  # as in `Numbers`


def plain_numbers(raw: RawTable, name: str, markers: Sequence[str] = ()) -> PlainNumbers | None:
    """Encode a column if each cell is missing, a stored number, or text such as -1.5."""
    if markers:
        return None
    cells, column = raw.cells[name], Column(name, "numeric")
    if pa.types.is_integer(cells.type) or cells.type == pa.float64():
        numbers = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        holds_nan = np.count_nonzero(np.isnan(numbers)) > cells.null_count
        return None if holds_nan else PlainNumbers(of_numbers(column, numbers))
    if raw.typed or cells.type != pa.string() or cells.null_count:
        return None
    first_cells = cells[:FIRST_CELLS].to_pylist()
    if not all(cell in MARKERS or NUMBER.fullmatch(cell) for cell in first_cells[:5]):
        return None  # as for most columns of other kinds, which are thus spared the full check
    numbers, filled, has_points = np.empty(len(cells)), 0, False
    for texts in batches_of(cells):
        if (parsed := _parsed(texts)) is None:
            return None
        numbers[filled : filled + len(texts)] = parsed
        filled += len(texts)
        has_points = has_points or bool((bytes_of(texts)[1] == ord(".")).any())
    if has_points and not proves_decimal_point(first_cells):
        return None
    feature = of_numbers(column, numbers)
    if not len(feature.values) or np.abs(feature.values[[0, -1]]).max() >= EXACT:
        return None
    return PlainNumbers(feature, "." if has_points else "")


def _parsed(texts: Any) -> Array | None:
    """Return the cells as numbers with NaN for the missing ones, or None if any is not plain."""
    if not _only_number_characters(texts):
        texts = pc.if_else(pc.is_in(texts, pa.array(MARKERS)), "", texts)
        if not _only_number_characters(texts):
            return None
    offsets, data = bytes_of(texts)
    if not len(data):
        return np.full(len(texts), np.nan)
    starts, lengths = offsets[:-1], np.diff(offsets)
    from_zero = starts[(data.take(starts, mode="clip") == ord("0")) & (lengths > 1)]
    if (data.take(from_zero + 1) != ord(".")).any():  # a code, such as 007
        return None
    if not lengths.all():
        texts = pc.if_else(lengths > 0, texts, None)
    try:
        return np.asarray(texts.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _only_number_characters(texts: Any) -> bool:
    """Whether every byte is one of `-./0123456789`. A slash is left for the cast to refuse."""
    _, data = bytes_of(texts)
    return not len(data) or bool(data.min() >= ord("-") and data.max() <= ord("9"))
