"""Read a column of plain numbers directly, without first finding its distinct texts.

Every cell is checked. Where the format could be in doubt, or a cell could call for a note, the
column is left to `Numbers` and `kinds`, so both ways give the same feature.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.formats.raw import Array, RawTable
from rulegen.model.columns.column import NO_VALUE, NUMBER, Column
from rulegen.table.distinct import batches_of, bytes_of
from rulegen.table.features import Feature, of_numbers
from rulegen.table.numbers import proves_decimal_point
from rulegen.table.ranks import each_ranked

EXACT = 1e15  # larger numbers may have more digits than a double keeps
FIRST_CELLS = 100  # searched for one whose point cannot mark thousands
MARKERS = [text for text in NO_VALUE if text != "NAN"]  # SQL needs a guard against NaN


class PlainNumbers(NamedTuple):
    feature: Feature
    proven_decimal: str = ""  # as in `Numbers`


def plain_numbers(raw: RawTable, name: str, markers: Sequence[str] = ()) -> PlainNumbers | None:
    """Encode a column if each cell is missing, a stored number, or text such as -1.5."""
    return None if markers else plain_columns(raw, [name]).get(name)


def plain_columns(raw: RawTable, names: Sequence[str]) -> dict[str, PlainNumbers]:
    """Encode those of the columns that `plain_numbers` describes, in one batch."""
    plain, texts = {}, {}
    for name in names:
        cells = raw.cells[name]
        if pa.types.is_integer(cells.type) or cells.type == pa.float64():
            numbers = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if np.count_nonzero(np.isnan(numbers)) == cells.null_count:  # so no cell is NaN
                plain[name] = PlainNumbers(of_numbers(Column(name, "numeric"), numbers))
        elif not raw.typed and _starts_with_numbers(cells):
            texts[name] = cells
    if texts:
        plain |= _from_texts(texts)
    return plain


def _starts_with_numbers(cells: Any) -> bool:
    """Whether the first cells are numbers as text. This spares most other kinds the full check."""
    if cells.type != pa.string() or cells.null_count:
        return False
    return all(cell in MARKERS or NUMBER.fullmatch(cell) for cell in cells[:5].to_pylist())


def _from_texts(columns: Mapping[str, Any]) -> dict[str, PlainNumbers]:
    """Parse the columns as one, end to end. If any is not plain, each is parsed alone."""
    chunks = [chunk for cells in columns.values() for chunk in cells.chunks]
    numbers, has_points = _numbers_in(pa.chunked_array(chunks, pa.string()))
    plain: dict[str, PlainNumbers] = {}
    if numbers is None:
        if len(columns) > 1:
            for name, cells in columns.items():
                plain |= _from_texts({name: cells})
        return plain
    ranks = each_ranked(numbers.reshape(len(columns), -1))
    for (name, cells), (values, codes) in zip(columns.items(), ranks):
        if not len(values) or max(-values[0], values[-1]) >= EXACT:
            continue
        feature = Feature(Column(name, "numeric"), values, codes)
        if has_points and proves_decimal_point(cells[:FIRST_CELLS].to_pylist()):
            plain[name] = PlainNumbers(feature, ".")
        elif not (has_points and any(map(_has_points, batches_of(cells)))):
            plain[name] = PlainNumbers(feature)
    return plain


def _numbers_in(cells: Any) -> tuple[Array | None, bool]:
    """Return the cells as numbers, or None if any is not plain, and whether any has a point."""
    numbers, filled, has_points = np.empty(len(cells)), 0, False
    for texts in batches_of(cells):
        if (parsed := _parsed(texts)) is None:
            return None, has_points
        numbers[filled : filled + len(texts)] = parsed
        filled += len(texts)
        has_points = has_points or _has_points(texts)
    return numbers, has_points


def _has_points(texts: Any) -> bool:
    return bool((bytes_of(texts)[1] == ord(".")).any())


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
