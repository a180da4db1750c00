"""A table or query inside a database, and the questions that concern one column at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from rulegen.db import drivers
from rulegen.db.columns import EnumeratedColumn, OrderedColumn, StoredColumn
from rulegen.db.connection import Connection, connect
from rulegen.db.engines import SPARK
from rulegen.errors import RulegenError
from rulegen.formats import frames
from rulegen.formats.raw import Raw, check_names
from rulegen.model.columns.column import Column, Kind
from rulegen.options import DatabaseOptions
from rulegen.sql.derived import Derived
from rulegen.sql.predicates import Field

# The distinct cells of a text column are fetched, so that they are read just as a file's are.
MOST_CELLS = 200_000
COLUMNS_A_QUERY = 50  # Spark groups by at most 64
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
        described = db.columns(source)
        check_names([column for column, _ in described], name)
        self.types = dict(described)
        self.row_count = "1"  # an expression for how many rows each stands for

    def changed(self) -> RulegenError:
        return RulegenError(
            f"{self.name} changed while rulegen was reading it. Run again on a copy, or on a "
            "--query that picks rows which stay as they are."
        )

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Around looking up cells, which were all listed at the start."""
        try:
            yield
        except KeyError:
            raise self.changed() from None

    def kind(self, name: str) -> Kind:
        return next(
            (k for k, pattern in TYPES.items() if re.fullmatch(pattern, self.types[name])),
            "nominal",
        )

    def cell(self, name: str) -> str:
        """A column as something that can be grouped, fetched and written back as a literal."""
        dialect, kind = self.db.dialect, self.kind(name)
        cell = f"source_rows.{dialect.identifier(name)}"
        if kind == "numeric" and "int" not in self.types[name]:
            cell = f"CAST({cell} AS {dialect.double})"
            return f"NULLIF({cell}, CAST('NaN' AS {dialect.double}))"
        if kind == "nominal" or kind == "date":
            cell = dialect.text.format(c=dialect.day.format(c=cell) if kind == "date" else cell)
            return self.db.engine.exact_text.format(cell)
        return cell

    def distinct(self, names: Sequence[str]) -> dict[str, dict[Any, int]]:
        """The rows of each cell but NULL, for at most MOST_CELLS + 1 cells a column."""
        found: dict[str, dict[Any, int]] = {name: {} for name in names}
        for group in self.alike(names):
            parts = (
                f"SELECT * FROM (SELECT {j} AS j, v, SUM(c) AS n FROM (SELECT {self.cell(name)}"
                f" AS v, {self.row_count} AS c FROM {self.rows}) AS cells WHERE v IS NOT NULL"
                f" GROUP BY v LIMIT {MOST_CELLS + 1}) AS part{j}"
                for j, name in enumerate(group)
            )
            for j, cell, rows in self.db.stream("\nUNION ALL ".join(parts)):
                found[group[j]][cell] = int(rows)
        return {name: dict(sorted(cells.items())) for name, cells in found.items()}

    def alike(self, names: Iterable[str]) -> list[list[str]]:
        """Groups of one type, which can share a query."""
        groups: dict[str, list[str]] = {}
        for name in names:
            groups.setdefault(self.types[name], []).append(name)
        return [
            g[j : j + COLUMNS_A_QUERY]
            for g in groups.values()
            for j in range(0, len(g), COLUMNS_A_QUERY)
        ]

    def count(self) -> int:
        return int(self.db.rows(f"SELECT SUM({self.row_count}) FROM {self.rows}")[0][0] or 0)

    def has_nan(self, name: str) -> bool:
        if self.kind(name) != "numeric" or "int" in self.types[name]:
            return False
        stored = f"source_rows.{self.db.dialect.identifier(name)}"
        lost = f"{self.cell(name)} IS NULL AND {stored} IS NOT NULL"
        return bool(self.db.rows(f"SELECT 1 FROM {self.rows} WHERE {lost} LIMIT 1"))

    def keep(self, predicate: str) -> None:
        """Later queries see only these rows."""
        self.rows = f"(SELECT * FROM {self.rows} WHERE {predicate}) AS source_rows"

    def as_table(self, name: str, cells: Iterable[Any]) -> Raw:
        raw = frames.of_columns(self.name, {name: list(cells)}, unit="distinct value")
        return replace(raw, typed=self.typed)

    def enumerated(self, column: Column, name: str, meaning: Mapping[Any, Any]) -> EnumeratedColumn:
        return EnumeratedColumn(Field(column, self.cell(name), self.db.dialect), meaning)

    def _field(self, column: Column, name: str) -> Field:
        dialect, kind = self.db.dialect, self.kind(name)
        column = column.spelt(epoch="") if kind == "date" else column
        native = kind == ("numeric" if column.spelling.epoch else column.kind) != "nominal"
        cell = f"source_rows.{dialect.identifier(name)}"
        if native and kind == "numeric":
            cell = (
                f"CAST({cell} AS {dialect.double})"
                if "int" in self.types[name]
                else self.cell(name)
            )
        return Field(column, cell, dialect, untyped=not native)

    def ordered(self, column: Column, name: str) -> OrderedColumn:
        return self._compared(column, self._field(column, name).value)

    def _compared(self, column: Column, value: str) -> OrderedColumn:
        plain = Column(column.name, column.kind)
        return OrderedColumn(Field(plain, value, self.db.dialect, ready=True))

    def derived(self, column: Column, sources: Mapping[str, tuple[Column, str]]) -> StoredColumn:
        """Each source comes with its name in this table."""
        assert column.formula
        dialect, fields = self.db.dialect, {n: self._field(*sources[n]) for n in column.sources}
        value = Derived(column, column.formula, fields, dialect).value
        if column.kind == "numeric":
            return self._compared(
                column, dialect.without_nan.format(f"CAST({value} AS {dialect.double})")
            )
        meaning = dict(enumerate(column.order, 1)) if column.order else {0: False, 1: True}
        return EnumeratedColumn(
            Field(column, f"CAST({value} AS {dialect.integer})", dialect), meaning
        )


@contextmanager
def open_table(source: Any, options: DatabaseOptions) -> Iterator[DatabaseTable]:
    """From a URL, or a Spark DataFrame."""
    if isinstance(source, str):
        with connect(source) as db:
            rows = db.source(options.table, options.query)
            yield DatabaseTable(
                db, rows, options.table or "the query", not db.is_text(options.table)
            )
    else:
        with ExitStack() as stack:
            db = Connection(SPARK, SPARK.name, drivers.over_session(source.sparkSession, stack))
            yield DatabaseTable(db, drivers.view(source, stack), "the table")
