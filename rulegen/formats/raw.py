"""A table as it was read: named columns of cells, before their kinds are inferred."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, NoReturn

import pyarrow as pa
from numpy.typing import NDArray

from rulegen.errors import RulegenError, quoted, some, suggest
from rulegen.interface import option_name
from rulegen.model import limits
from rulegen.model.columns.column import Kind, matching

Array = NDArray[Any]
Opener = Callable[[], AbstractContextManager[BinaryIO]]  # opens a file afresh at each call


@dataclass(frozen=True)
class RawTable:
    name: str
    cells: dict[str, Any]  # an Arrow array for each column whose name is unique
    originals: list[tuple[str, Any]]  # every column, with its cells as the source had them
    lines: Array  # each row's line or row number in the source
    unit: str = "line"  # what messages call those numbers
    typed: bool = False  # the source has types, so its text is known to be text
    declared: dict[str, Kind] = field(default_factory=dict)  # the kinds that the source states
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of ordered categoricals
    roles: dict[str, str] = field(default_factory=dict)  # ARFF's column of counts or weights
    delimiter: str = ","
    quoting: tuple[bool, ...] = ()  # whether quotes enclose cells, and whether spaces precede them
    header_guessed: bool = False  # the first row was assumed to be the header

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[row]}"

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.originals]

    def keep(self, rows: Array) -> "RawTable":
        """Return the table with only the rows where the mask is true."""
        mask = pa.array(rows)
        cells = {name: column.filter(mask) for name, column in self.cells.items()}
        originals = [
            (name, cells[name] if column is self.cells.get(name) else column.filter(mask))
            for name, column in self.originals
        ]
        return replace(self, cells=cells, originals=originals, lines=self.lines[rows])

    def find(self, wanted: str) -> str:
        return find_column(wanted, self.names, self.name)


def find_column(wanted: str, names: Sequence[str], source: str) -> str:
    """Return the one name that matches `wanted`, exactly or else loosely."""
    matches = matching(wanted, names)
    if len(matches) == 1:
        return matches[0]
    if len(set(matches)) == 1:
        raise RulegenError(
            f"{source}: duplicate column name {quoted(matches[0])}. Give each its own name. If the"
            f" first row is data, add {option_name('no_header')}."
        )
    hint = f"Spell it as one of {some(matches)}." if matches else suggest(wanted, names)
    raise RulegenError(f"{source} has no column {quoted(wanted)}. {hint}")


def check_width(count: int, where: str) -> None:
    if count > limits.COLUMNS:
        raise RulegenError(
            f"{where}: {count:,} columns, over the limit of {limits.COLUMNS:,}. "
            "Check the delimiter and the line ends, or save fewer columns."
        )


def uniquely_named(columns: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """Index the columns by name, leaving out any whose name is used more than once."""
    counts = Counter(name for name, _ in columns)
    return {name: cells for name, cells in columns if counts[name] == 1}


def check_names(names: Iterable[str], where: str) -> None:
    counts = Counter(names)
    check_width(counts.total(), where)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise RulegenError(f"{where}: duplicate column name {some(twice)}. Give each its own name.")


def refuse_cell(where: str) -> NoReturn:
    raise RulegenError(
        f"{where}: a cell is over the limit of {limits.CELL_CHARACTERS:,} characters. "
        "Shorten it, or look there for a quote that is never closed."
    )


def release_arrow_memory(rows: int) -> None:
    """Release memory that Arrow has freed but kept, so that NumPy can use it."""
    if rows >= 500_000:
        pa.default_memory_pool().release_unused()
