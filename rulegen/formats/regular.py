"""Parse delimited text whose rows are one line each, with PyArrow.

It is fetched a piece at a time, so a file is never in memory whole, nor a text twice.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rulegen.cores import across_cores
from rulegen.formats.raw import Opener
from rulegen.model import limits

# Bytes in a piece. Each makes an array for every column, so a wide table has larger ones.
PIECE, PIECE_PER_COLUMN = 2**20, 2**12
QUOTED_CELL = r'^ *"((?:[^"]|"")*)" *$'
Piece = Callable[[], bytes]  # fetches some whole lines


class Irregular(Exception):
    """PyArrow might not read these lines as the csv module does."""


def columns(
    source: str | Opener, first: int, width: int, delimiter: str, quoting: bool
) -> list[Any] | None:
    """Parse a text or a UTF-8 file from the line `first` on, into columns of text.

    Return None unless every line is one whole row.
    """
    names = [str(j) for j in range(width)]
    parsing = pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char='"' if quoting else False)
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), check_utf8=False
    )

    def parse(piece: Piece) -> Any:
        data = piece()
        _check(data, delimiter, quoting)
        at_once = pyarrow.csv.ReadOptions(
            column_names=names, block_size=len(data) + 1, use_threads=False
        )
        table = pyarrow.csv.read_csv(pa.py_buffer(data), at_once, parsing, as_text)
        if table.num_rows != _count(data, b"\n") + (not data.endswith(b"\n")):
            raise Irregular("a line is blank, or part of another's row")
        if not quoting and b'"' in data:
            return pa.table(list(map(_unquoted_all, table.columns)), names)
        return table

    size = max(PIECE, width * PIECE_PER_COLUMN)
    if isinstance(source, str):
        pieces = _pieces_of_text(source, first, size)
    else:
        pieces = _pieces_of_file(source, first, size)
    try:
        tables = across_cores(parse, pieces, size)
    except (Irregular, pa.ArrowInvalid, UnicodeError):
        return None
    return list(pa.concat_tables(tables).columns) if tables else None


def spaces_before_quote(delimiter: str) -> str:
    """Return a regular expression for spaces between a cell's start and its opening quote."""
    return rf'(^|\n|{re.escape(delimiter)}) +"'


def _check(data: bytes, delimiter: str, quoting: bool) -> None:
    """Raise Irregular or UnicodeError unless the piece can be left to PyArrow."""
    if not data.isascii():
        data.decode()
    if data.startswith(codecs.BOM_UTF8):
        raise Irregular("PyArrow would drop the first character")
    if b"\r" in data and _count(data, b"\r") != _count(data, b"\r\n"):
        raise Irregular("a line ends in CR alone")
    half = limits.CELL_CHARACTERS // 2
    if any(data.find(b"\n", at, at + half) < 0 for at in range(0, len(data) - half, half)):
        raise Irregular("a cell may be over the size limit")
    if quoting and b'"' in data:
        if data.count(b'"', data.rfind(b"\n", 0, -1) + 1) % 2:
            raise Irregular("a quote is left open")
        if _count(data, b' "') and re.search(spaces_before_quote(delimiter).encode(), data):
            raise Irregular("PyArrow would keep these quotes as text")


def _unquoted_all(column: Any) -> Any:
    """Remove the quotes around whole cells, in a file where quotes do not hide delimiters."""
    if not pc.any(pc.match_substring(column, '"')).as_py():
        return column
    inner = pc.replace_substring(pc.replace_substring_regex(column, QUOTED_CELL, r"\1"), '""', '"')
    return pc.if_else(pc.match_substring_regex(column, QUOTED_CELL), inner, column)


def _count(data: bytes, wanted: bytes) -> int:
    """Count one byte or a pair. Unlike `bytes.count`, NumPy lets other threads run meanwhile."""
    size = len(wanted)
    number = int.from_bytes(wanted, "little")
    # A pair is one 16-bit number, at an even or an odd offset.
    views = (np.frombuffer(data, f"<u{size}", (len(data) - at) // size, at) for at in range(size))
    return sum(int(np.count_nonzero(view == number)) for view in views)


def _pieces_of_text(text: str, first: int, size: int) -> Iterator[Piece]:
    """Cut a text into pieces from the line `first` on, leaving out blank lines at its end."""

    def fetch(start: int, stop: int) -> bytes:
        return text[start:stop].encode()

    start, end = 0, len(text)
    for _ in range(first - 1):
        start = text.find("\n", start) + 1 or end
    while end > start and text[end - 1] == "\n":
        end -= 1
    while start < end:
        stop = text.find("\n", start + size, end) + 1 or end
        yield partial(fetch, start, stop)
        start = stop


def _pieces_of_file(opened: Opener, first: int, size: int) -> Iterator[Piece]:
    """Cut a file into pieces from the line `first` on, leaving out blank lines at its end."""

    def fetch(start: int, stop: int) -> bytes:
        with opened() as stream:
            stream.seek(start)
            return stream.read(stop - start)

    with opened() as stream:
        for _ in range(first - 1):
            stream.readline()
        start, length = stream.tell(), stream.seek(0, io.SEEK_END)
        last_piece_start = stream.seek(max(start, length - size))
        end = last_piece_start + len(stream.read().rstrip(b"\r\n"))
        while start < end:
            stream.seek(start + size)
            stream.readline()
            stop = min(stream.tell(), end)
            yield partial(fetch, start, stop)
            start = stop
