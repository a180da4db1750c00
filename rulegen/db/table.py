"""A table or query inside a database, and the questions that concern one column at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from typing import Any

from rulegen.db import drivers
from rulegen.db.columns import EnumeratedColumn, OrderedColumn, StoredColumn
from rulegen.db.connection import Connection, connect
from rulegen.db.engines import SPARK
from rulegen.errors import RulegenError
from rulegen.formats import frames
from rulegen.formats.raw import RawTable, check_names
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, Kind
from rulegen.options import DatabaseOptions
from rulegen.sql.derived import Derived
from rulegen.sql.predicates import Field

# The distinct cells of a text column are fetched, so that they are read just as a file's are.
MOST_CELLS = 200_000
COLUMNS_PER_QUERY = 50  # Spark groups by at most 64
TYPES: dict[Kind, str] = {
    "boolean": r"bool(ean)?",
    "numeric": (
        r"u?(tiny|small|big|huge)?int(eger|\d)?|float\d?|double|real|(decimal|numeric)(\(.*\))?"
    ),
    "date": r"date|timestamp[\w ()]*",
}


class DatabaseTable:
    def __init__(self, db: Connection, source: str, name: str, typed: bool = True) -> None:
        """Unless it is `typed`, its text may be numbers or dates, as a file's may."""
        self.typed = typed
        self.db, self.name, self.rows = db, name, f"{source} AS source_rows"
        columns = db.columns(source)
        check_names([column for column, _ in columns], name)
        self.types = dict(columns)
        self.row_count = "1"  # SQL for the number of rows that each row stands for

    def changed(self) -> RulegenError:
        return RulegenError(
            f"{self.name} changed while rulegen was reading it. Run again on a copy, or on a "
            f"{option_name('query')} that picks rows which stay as they are."
        )

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Report a failed lookup as a changed table, since all cells were listed at the start."""
        try:
            yield
        except KeyError:
            raise self.changed() from None

    def kind(self, name: str) -> Kind:
        kinds = (kind for kind, pattern in TYPES.items() if re.fullmatch(pattern, self.types[name]))
        return next(kinds, "nominal")

    def zone(self, name: str) -> str:
        """Return the time zone in which the connection shows a column, if its type has one."""
        if not re.fullmatch("timestamptz|timestamp with time zone", self.types[name]):
            return ""
        return str(self.db.rows("SELECT current_setting('TimeZone')")[0][0])

    def _is_float(self, name: str) -> bool:
        return self.kind(name) == "numeric" and "int" not in self.types[name]

    def _reference(self, name: str) -> str:
        return f"source_rows.{self.db.dialect.identifier(name)}"

    def cell(self, name: str) -> str:
        """Return SQL for a column's cells that can be grouped, fetched and written as literals."""
        dialect, kind = self.db.dialect, self.kind(name)
        cell = self._reference(name)
        if self._is_float(name):
            cell = f"CAST({cell} AS {dialect.double})"
            return f"NULLIF({cell}, CAST('NaN' AS {dialect.double}))"
        if kind == "nominal" or kind == "date":
            cell = dialect.text.format(c=dialect.day.format(c=cell) if kind == "date" else cell)
            return self.db.engine.exact_text.format(cell)
        return cell

    def key_cell(self, name: str) -> str:
        """Return SQL for the cells of a group or time column. A timestamp keeps its time of day."""
        if self.kind(name) == "date":
            return self.db.dialect.text.format(c=self._reference(name))
        return self.cell(name)

    def distinct(self, names: Sequence[str]) -> dict[str, dict[Any, int]]:
        """Count the rows of each cell but NULL, for at most MOST_CELLS + 1 cells in a column."""
        counts: dict[str, dict[Any, int]] = {name: {} for name in names}
        for group in self._groups_by_type(names):
            parts = (
                f"SELECT * FROM (SELECT {j} AS j, v, SUM(c) AS n FROM (SELECT {self.cell(name)}"
                f" AS v, {self.row_count} AS c FROM {self.rows}) AS cells WHERE v IS NOT NULL"
                f" GROUP BY v LIMIT {MOST_CELLS + 1}) AS part{j}"
                for j, name in enumerate(group)
            )
            for j, cell, rows in self.db.stream("\nUNION ALL ".join(parts)):
                counts[group[j]][cell] = int(rows)
        return {name: dict(sorted(cells.items())) for name, cells in counts.items()}

    def _groups_by_type(self, names: Iterable[str]) -> list[list[str]]:
        """Group the columns so that each group can share one UNION query."""
        groups: dict[str, list[str]] = {}
        for name in names:
            groups.setdefault(self.types[name], []).append(name)
        return [
            group[start : start + COLUMNS_PER_QUERY]
            for group in groups.values()
            for start in range(0, len(group), COLUMNS_PER_QUERY)
        ]

    def row(self, aggregates: str) -> Sequence[Any]:
        """Return the values of these aggregates over the whole table."""
        return self.db.rows(f"SELECT {aggregates} FROM {self.rows}")[0]

    def count(self, predicate: str = "1 = 1") -> int:
        [[rows]] = self.db.rows(f"SELECT SUM({self.row_count}) FROM {self.rows} WHERE {predicate}")
        return int(rows or 0)

    def has_nan(self, name: str) -> bool:
        if not self._is_float(name):
            return False
        is_nan = f"{self.cell(name)} IS NULL AND {self._reference(name)} IS NOT NULL"
        return bool(self.db.rows(f"SELECT 1 FROM {self.rows} WHERE {is_nan} LIMIT 1"))

    def keep(self, predicate: str) -> None:
        """Restrict all later queries to the rows that satisfy the predicate."""
        self.rows = f"(SELECT * FROM {self.rows} WHERE {predicate}) AS source_rows"

    def where(self, predicate: str) -> "DatabaseTable":
        """Return the rows that satisfy the predicate, and leave this table as it is."""
        part = copy(self)
        part.keep(predicate)
        return part

    def joined_by(self, other: "DatabaseTable") -> "DatabaseTable":
        """Return the rows of two parts of one table."""
        both = copy(self)
        union = f"SELECT * FROM {self.rows} UNION ALL SELECT * FROM {other.rows}"
        both.rows = f"({union}) AS source_rows"
        return both

    def as_table(self, name: str, cells: Iterable[Any]) -> RawTable:
        """Wrap a column's distinct cells as a table, for the readers that files go through."""
        raw = frames.of_columns(self.name, {name: list(cells)}, unit="distinct value")
        return replace(raw, typed=self.typed)

    def enumerated(self, column: Column, name: str, meaning: Mapping[Any, Any]) -> EnumeratedColumn:
        return EnumeratedColumn(Field(column, self.cell(name), self.db.dialect), meaning)

    def _field(self, column: Column, name: str, may_be_nan: bool = True) -> Field:
        dialect, kind = self.db.dialect, self.kind(name)
        column = column.with_spelling(epoch="") if kind == "date" else column
        expected = "numeric" if column.spelling.epoch else column.kind
        native = kind == expected and kind != "nominal"  # so that it needs no parsing
        cell = self._reference(name)
        if native and kind == "numeric":
            needs_guard = may_be_nan and self._is_float(name)
            cell = self.cell(name) if needs_guard else f"CAST({cell} AS {dialect.double})"
        return Field(column, cell, dialect, untyped=not native)

    def ordered(self, column: Column, name: str, may_be_nan: bool = True) -> OrderedColumn:
        return self.compared(column, self._field(column, name, may_be_nan).value)

    def compared(self, column: Column, value: str) -> OrderedColumn:
        """Wrap SQL that already gives the column's value, with NULL for missing."""
        plain = Column(column.name, column.kind)
        return OrderedColumn(Field(plain, value, self.db.dialect, ready=True))

    def derived(self, column: Column, sources: Mapping[str, tuple[Column, str]]) -> StoredColumn:
        """Return a derived column. `sources` gives each source column and its name here."""
        assert column.formula
        dialect, fields = self.db.dialect, {n: self._field(*sources[n]) for n in column.sources}
        value = Derived(column, column.formula, fields, dialect).value
        if column.kind == "numeric":
            number = dialect.without_nan.format(f"CAST({value} AS {dialect.double})")
            return self.compared(column, number)
        meaning = dict(enumerate(column.order, 1)) if column.order else {0: False, 1: True}
        field = Field(column, f"CAST({value} AS {dialect.integer})", dialect)
        return EnumeratedColumn(field, meaning)


@contextmanager
def open_table(source: Any, options: DatabaseOptions) -> Iterator[DatabaseTable]:
    """Open a table by its database's URL, or a Spark DataFrame."""
    if isinstance(source, str):
        with connect(source) as db:
            rows = db.source(options.table, options.query)
            name = options.table or "the query"
            yield DatabaseTable(db, rows, name, typed=not db.is_text(options.table))
    else:
        with ExitStack() as stack:
            db = Connection(SPARK, SPARK.name, drivers.over_session(source.sparkSession, stack))
            yield DatabaseTable(db, drivers.view(source, stack), "the table")
