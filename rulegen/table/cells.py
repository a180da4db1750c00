"""A column as its distinct cells, so that each is parsed once however many rows hold it."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, quoted
from rulegen.formats.raw import Array, RawTable
from rulegen.model.columns.column import NO_VALUE, NUMBER
from rulegen.table.distinct import bytes_of, distinct_cells

LEADING_ZERO = r"^0\d+$"
FEW_CELLS, FEW_BYTES = 20, 1000
VISIBLE = bytes(range(ord("!"), ord("~") + 1))  # ASCII without spaces and control characters
CellTest = Callable[[Any, Any], Any]  # from Arrow text and one argument to Arrow booleans


class UnreadableCell(RulegenError):
    """A cell does not fit its column. A caller with better advice can use `problem` alone."""

    @property
    def problem(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return f"{self.problem}. Correct the cell, or leave it empty."


@dataclass
class DistinctCells:
    raw: RawTable
    name: str
    distinct: Any  # an Arrow array
    index: Array  # each row's position in `distinct`
    markers: Sequence[str]  # the texts that the user declared to mean missing

    @classmethod
    def of(cls, raw: RawTable, name: str, markers: Sequence[str] = ()) -> "DistinctCells":
        return cls(raw, name, *distinct_cells(raw.cells[name]), markers)

    @property
    def is_text(self) -> bool:
        return bool(self.distinct.type == pa.string())

    @cached_property
    def _only_digits(self) -> bool:
        """Whether the cells hold only digits, points and minus signs. That spares most checks."""
        return self._holds_only(b"0123456789.-")

    def _holds_only(self, characters: bytes) -> bool:
        _, data = bytes_of(self.distinct)
        return not self.distinct.null_count and not data.tobytes().translate(None, characters)

    @cached_property
    def bare_numbers(self) -> Array | None:
        """The present cells as numbers, or None unless all are plain decimals such as -1.5."""
        with suppress(pa.ArrowInvalid):
            return self.texts.cast(pa.float64()).to_numpy() if self._only_digits else None
        return None

    @cached_property
    def trimmed(self) -> Any:
        if self._holds_only(VISIBLE):
            return self.distinct
        return pc.utf8_trim_whitespace(self.distinct.fill_null(""))

    @cached_property
    def present(self) -> Array:
        """Which distinct cells hold a value, supposing that the column is not nominal."""
        if self._only_digits and not self.markers:
            return np.diff(bytes_of(self.distinct)[0]) > 0
        return ~_marked(self.trimmed, _is_missing, tuple(self.markers))

    @cached_property
    def texts(self) -> Any:
        """The present cells, trimmed. The masks that methods take and return are over these."""
        return self.trimmed if self.present.all() else self.trimmed.filter(pa.array(self.present))

    def holds(self, text: str) -> bool:
        """Whether a cell is this text or, like -999.0 for -999, this number."""
        cells = self.trimmed if self.is_text else self.distinct.cast(pa.string())
        if not NUMBER.fullmatch(text):
            return bool(pc.any(pc.equal(cells, text)).as_py())
        numbers = cells.filter(pc.match_substring_regex(cells, f"^{NUMBER.pattern}$"))
        return bool(pc.any(pc.equal(numbers.cast(pa.float64()), float(text))).as_py())

    def refuse_repeated_header(self, strays: Array) -> None:
        """Name the cause if the first of these unreadable cells is the column's own name."""
        where, text = self.example(strays)
        if text == self.name.strip():
            raise RulegenError(
                f"{where}: the header is repeated here ({quoted(text)}), as happens when files are"
                " joined. Remove each repeated header row."
            )

    def matches(self, pattern: str) -> Array:
        return _marked(self.texts, pc.match_substring_regex, pattern)

    def have_leading_zeros(self) -> Array:
        """Mark codes such as 007. For speed, only cells that start with 0 are matched."""
        is_code = np.array(pc.starts_with(self.texts, "0"), dtype=bool)
        if is_code.any():
            is_code[is_code] = pc.match_substring_regex(self.texts.filter(is_code), LEADING_ZERO)
        return is_code

    def all_match(self, pattern: str) -> bool:
        """Whether every present cell matches. Most columns fail early, so a few are tried first."""
        head = _marked(self.texts[:FEW_CELLS], pc.match_substring_regex, pattern)
        return bool(len(head) and head.all() and self.matches(pattern).all())

    @cached_property
    def _row_counts(self) -> Array:
        return np.bincount(self.index, minlength=len(self.distinct))[self.present]

    def share(self, mask: Array) -> float:
        """Return the share of the rows with a value that hold these cells."""
        return float(self._row_counts[mask].sum() / self._row_counts.sum()) if mask.any() else 0.0

    def repeats(self, mask: Array) -> bool:
        """Whether any of these cells is in more than one row."""
        return bool((self._row_counts[mask] > 1).any())

    def example(self, mask: Array) -> tuple[str, str]:
        """Return the place and the text of the first of these cells."""
        first = np.flatnonzero(self.present)[mask.argmax()]
        return self.where(first), self.trimmed[first].as_py()

    def cite(self, mask: Array) -> str:
        """Start a message about the first of these cells, as in "t.csv, line 3: 'n/k'"."""
        where, text = self.example(mask)
        return f"{where}: {quoted(text)}"

    def where(self, cell: int) -> str:
        return self.raw.where(int((self.index == cell).argmax()))

    def refuse(self, cell: int, problem: str) -> NoReturn:
        raise UnreadableCell(f"{self.where(cell)}: {problem}") from None


def _is_missing(texts: Any, markers: Sequence[str]) -> Any:
    usual = pc.is_in(pc.ascii_upper(texts), pa.array(NO_VALUE))
    return pc.or_(usual, pc.is_in(texts, pa.array(markers, pa.string())))


def _marked(texts: Any, test: CellTest, argument: Hashable) -> Array:
    """Return whether each cell passes the test."""
    if len(texts) > FEW_CELLS or texts.nbytes > FEW_BYTES:
        return np.asarray(test(texts, argument), dtype=bool)
    cells = texts.to_pylist()
    passing = _passing(frozenset(cells), test, argument)
    return np.array([cell in passing for cell in cells], dtype=bool)


@lru_cache(256)
def _passing(cells: frozenset[str], test: CellTest, argument: Hashable) -> set[str]:
    """Each call of Arrow is slow to start, and a wide table's columns share their few values."""
    texts = pa.array(cells, pa.string())
    return set(texts.filter(test(texts, argument)).to_pylist())
