"""Parse delimited text whose rows are one line each, with PyArrow.

The text is encoded a piece at a time, so that it is never in memory twice.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rulegen.cores import across_cores
from rulegen.model import limits

# Characters in a piece. Each makes an array for every column, so a wide table has larger ones.
PIECE, PIECE_PER_COLUMN = 2**20, 2**12


def columns(text: str, first: int, width: int, delimiter: str, quoting: bool) -> list[Any] | None:
    """Parse from the line `first` on. Return None unless every line is one whole row."""
    start, end = 0, len(text)
    for _ in range(first - 1):
        if not (start := text.find("\n", start) + 1):
            return None
    while text[end - 1] == "\n":
        end -= 1
    if start >= end or _may_have_oversized_cell(text, start, end):
        return None
    names = [str(j) for j in range(width)]
    parsing = pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char='"' if quoting else False)
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), check_utf8=False
    )

    def parse(piece: slice) -> Any:
        data = text[piece].encode()
        if quoting and data.count(b'"', data.rfind(b"\n") + 1) % 2:
            raise pa.ArrowInvalid("a quote is left open")
        at_once = pyarrow.csv.ReadOptions(
            column_names=names, block_size=len(data) + 1, use_threads=False
        )
        table = pyarrow.csv.read_csv(pa.py_buffer(data), at_once, parsing, as_text)
        if table.num_rows != np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1:
            raise pa.ArrowInvalid("a line is blank, or part of another's row")
        return table

    size = max(PIECE, width * PIECE_PER_COLUMN)
    try:
        tables = across_cores(parse, _pieces(text, start, end, size), size)
    except pa.ArrowInvalid:
        return None
    return list(pa.concat_tables(tables).columns)


def _may_have_oversized_cell(text: str, start: int, end: int) -> bool:
    """Whether some stretch of half the cell size limit has no line end."""
    half = limits.CELL_CHARACTERS // 2
    return any(text.find("\n", at, at + half) < 0 for at in range(start, end - half, half))


def _pieces(text: str, start: int, end: int, size: int) -> Iterator[slice]:
    """Cut the text into slices of whole lines, leaving out the line end between two slices."""
    while (stop := text.find("\n", start + size, end)) >= 0:
        yield slice(start, stop)
        start = stop + 1
    yield slice(start, end)
