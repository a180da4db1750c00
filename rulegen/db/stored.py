"""A column inside a database: the SQL for its value, and for a test on it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from rulegen.data import frames
from rulegen.data.raw import Raw, check_names
from rulegen.data.table import LARGEST
from rulegen.db.connection import Connection
from rulegen.emit.predicates import Field
from rulegen.errors import RulegenError
from rulegen.model.columns import Column, Kind
from rulegen.model.conditions import Condition
from rulegen.model.rules import RuleSet
from rulegen.model.steps import steps

# The distinct cells of a text column are fetched, so that they are read just as a file's are.
MOST_LISTED = 200_000
COLUMNS_A_QUERY = 50  # Spark groups by at most 64
TYPES: dict[Kind, str] = {
    "boolean": r"bool(ean)?",
    "numeric": (
        r"u?(tiny|small|big|huge)?int(eger|\d)?|float\d?|double|real|(decimal|numeric)(\(.*\))?"
    ),
    "date": r"date|timestamp[\w ()]*",
}


@dataclass(frozen=True)
class Listed:
    """A column whose distinct cells are all known. Tests name the cells that pass."""

    field: Field
    meaning: Mapping[Any, Any]  # a cell, to its value or None

    @property
    def value(self) -> str:
        return self.field.name

    def read(self, cell: Any) -> Any:
        return None if cell is None else self.meaning[cell]

    def predicate(self, test: Condition) -> str:
        sides: tuple[list[Any], list[Any]] = [], []
        for cell, value in self.meaning.items():
            sides[test.passes(value)].append(cell)
        named = len(sides[True]) <= len(sides[False])
        if not sides[named] and named != test.missing:
            return "1 = 1" if test.missing else "1 = 0"
        items = [self.field.dialect.literal(cell) for cell in sides[named]]
        return self.field.member(self.value, items, named, test.missing)


@dataclass(frozen=True)
class Measured:
    """A column of numbers or days, which the engine compares itself."""

    field: Field  # its name is an expression that is NULL where the value is missing

    @property
    def value(self) -> str:
        return self.field.name

    def read(self, cell: Any) -> Any:
        if cell is None or self.field.column.kind == "date":
            return cell and str(cell)
        return float(min(max(cell, -LARGEST), LARGEST)) + 0.0

    def predicate(self, test: Condition) -> str:
        return self.field.predicate(test)


Stored = Listed | Measured


class Source:
    """A table or query, and the questions that concern one column at a time."""

    def __init__(self, db: Connection, source: str, name: str) -> None:
        self.db, self.name, self.rows = db, name, f"{source} AS source_rows"
        described = db.columns(source)
        check_names([column for column, _ in described], name)
        self.types = dict(described)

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
            return {
                "MySQL": f"CONVERT({cell} USING utf8mb4) COLLATE utf8mb4_bin",
                "SQLite": f"CAST({cell} AS TEXT) COLLATE BINARY",
            }.get(self.db.engine, cell)
        return cell

    def distinct(self, names: Sequence[str]) -> dict[str, dict[Any, int]]:
        """The rows of each cell but NULL, for at most MOST_LISTED + 1 cells a column."""
        found: dict[str, dict[Any, int]] = {name: {} for name in names}
        for group in self.alike(names):
            parts = (
                f"SELECT * FROM (SELECT {j} AS j, v, COUNT(*) AS n FROM (SELECT {self.cell(name)}"
                f" AS v FROM {self.rows}) AS cells WHERE v IS NOT NULL GROUP BY v LIMIT"
                f" {MOST_LISTED + 1}) AS part{j}"
                for j, name in enumerate(group)
            )
            for j, cell, rows in self.db.stream("\nUNION ALL ".join(parts)):
                found[group[j]][cell] = rows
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

    def as_table(self, name: str, cells: Iterable[Any]) -> Raw:
        return frames.of_columns(self.name, {name: list(cells)}, unit="distinct value")

    def listed(self, column: Column, name: str, meaning: Mapping[Any, Any]) -> Listed:
        return Listed(Field(column, self.cell(name), self.db.dialect), meaning)

    def measured(self, column: Column, name: str) -> Measured:
        dialect, native = self.db.dialect, self.kind(name) == column.kind
        cell = (
            self.cell(name)
            if native and column.kind == "numeric"
            else f"source_rows.{dialect.identifier(name)}"
        )
        if native and "int" in self.types[name]:
            cell = f"CAST({cell} AS {dialect.double})"
        value = Field(column, cell, dialect, untyped=not native).value
        return Measured(Field(Column(column.name, column.kind), value, dialect, ready=True))


def rule_number(rule_set: RuleSet, columns: Mapping[str, Stored]) -> str:
    """An expression for the position in `rule_set.everything` of the rule that answers."""
    position = {rule.id: j for j, rule in enumerate(rule_set.everything)}
    parts = ["CASE WHEN 1 = 0 THEN 0"]
    for step in steps(rule_set, "nested"):
        answer = position[step.rule.id] if step.rule else "CASE"
        when = " AND ".join(columns[test.column].predicate(test) for test in step.when)
        parts.append(f"WHEN {when} THEN {answer}" if when else f"ELSE {answer} END")
    return "\n".join(parts)
