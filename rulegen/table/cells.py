"""A column as its distinct cells, so that each is looked at once however many rows hold it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError
from rulegen.formats.raw import Array, Raw
from rulegen.model.columns.column import NO_VALUE, NUMBER
from rulegen.table.distinct import bytes_of, distinct_cells

LEADING_ZERO = r"^0\d+$"


@dataclass
class Cells:
    raw: Raw
    name: str
    distinct: Any  # an Arrow array
    index: Array  # into `distinct`, for each row
    markers: Sequence[str]

    @classmethod
    def of(cls, raw: Raw, name: str, markers: Sequence[str] = ()) -> "Cells":
        return cls(raw, name, *distinct_cells(raw.cells[name]), markers)

    @property
    def is_text(self) -> bool:
        return bool(self.distinct.type == pa.string())

    @cached_property
    def _bare(self) -> bool:
        """Whether it has only digits, points and minus signs. That spares most of the checks."""
        _, data = bytes_of(self.distinct)
        return not self.distinct.null_count and not data.tobytes().translate(None, b"0123456789.-")

    @cached_property
    def bare_numbers(self) -> Array | None:
        """The present cells as numbers, if all are written in that way."""
        with suppress(pa.ArrowInvalid):
            return self.texts.cast(pa.float64()).to_numpy() if self._bare else None
        return None

    @cached_property
    def trimmed(self) -> Any:
        return self.distinct if self._bare else pc.utf8_trim_whitespace(self.distinct.fill_null(""))

    @cached_property
    def present(self) -> Array:
        """Which distinct cells hold a value, supposing that the column is not nominal."""
        if self._bare and not self.markers:
            return np.diff(bytes_of(self.distinct)[0]) > 0
        usual = pc.is_in(pc.ascii_upper(self.trimmed), pa.array(NO_VALUE))
        named = pc.is_in(self.trimmed, pa.array(self.markers, pa.string()))
        return ~np.asarray(pc.or_(usual, named), dtype=bool)

    @cached_property
    def texts(self) -> Any:
        """The present cells, trimmed. Masks in `rows`, `example` and `fail` run over these."""
        return self.trimmed if self.present.all() else self.trimmed.filter(pa.array(self.present))

    def holds(self, text: str) -> bool:
        """Whether a cell is this text or, like -999.0 for -999, this number."""
        cells = self.trimmed if self.is_text else self.distinct.cast(pa.string())
        if not NUMBER.fullmatch(text):
            return bool(pc.any(pc.equal(cells, text)).as_py())
        numbers = cells.filter(pc.match_substring_regex(cells, f"^{NUMBER.pattern}$"))
        return bool(pc.any(pc.equal(numbers.cast(pa.float64()), float(text))).as_py())

    def matches(self, pattern: str) -> Array:
        return np.asarray(pc.match_substring_regex(self.texts, pattern), dtype=bool)

    def have_leading_zeros(self) -> Array:
        """Which are codes such as 007. The few that start with 0 are found first, for speed."""
        found = np.array(pc.starts_with(self.texts, "0"), dtype=bool)
        if found.any():
            found[found] = pc.match_substring_regex(self.texts.filter(found), LEADING_ZERO)
        return found

    def all_match(self, pattern: str) -> bool:
        """Most columns fail in their first few cells, which spares a pass over the rest."""
        head = pc.all(pc.match_substring_regex(self.texts[:20], pattern)).as_py()
        return bool(head and self.matches(pattern).all())

    @cached_property
    def _rows(self) -> Array:
        return np.bincount(self.index, minlength=len(self.distinct))[self.present]

    def share(self, mask: Array) -> float:
        """Of the rows with a value, the share that hold these cells."""
        return float(self._rows[mask].sum() / self._rows.sum()) if mask.any() else 0.0

    def example(self, mask: Array) -> tuple[str, str]:
        """Where the first of these cells stands, and its text."""
        first = np.flatnonzero(self.present)[mask.argmax()]
        return self.where(first), self.trimmed[first].as_py()

    def where(self, cell: int) -> str:
        return self.raw.where(int((self.index == cell).argmax()))

    def fail(self, cell: int, problem: str) -> NoReturn:
        raise RulegenError(f"{self.where(cell)}: {problem}") from None
