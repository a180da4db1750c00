"""Pass rows to a query without creating anything in the user's database."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rulegen.db.connection import Connection
from rulegen.db.drivers import LOCAL_ROWS

CELLS_PER_QUERY = 30_000


def sources(
    db: Connection, columns: Mapping[str, str], rows: Sequence[Sequence[Any]]
) -> Iterator[str]:
    """Yield subqueries that together give each row's position, and then its cells.

    `columns` maps each name to a kind, or to "timestamp" or "whole".
    """
    dialect, engine = db.dialect, db.engine
    casts = {"numeric": f"CAST({{c}} AS {dialect.double})", "nominal": dialect.text}
    casts |= {"date": "CAST({c} AS DATE)", "boolean": "CAST({c} AS BOOLEAN)"}
    casts |= {"timestamp": engine.timestamp, "whole": f"CAST({{c}} AS {dialect.integer})"}
    casts |= dict.fromkeys(engine.stand_ins, "{c}")
    typed = "".join(
        f", {casts[kind].format(c=f'c{j}')} AS {dialect.identifier(name)}"
        for j, (name, kind) in enumerate(columns.items())
    )
    names = ["rulegen_row", *(f"c{j}" for j in range(len(columns)))]
    for values in _values(db, names, [(j, *row) for j, row in enumerate(rows)]):
        query = (
            f"WITH probe ({', '.join(names)}) AS ({values}) SELECT rulegen_row{typed} FROM probe"
        )
        if not any(name.lower() in engine.lost_names for name in columns):
            yield f"({query})"
            continue
        # A temporary table is no part of the user's file.
        declared = ", ".join(["rulegen_row", *map(dialect.identifier, columns)])
        db.rows(f"CREATE TEMP TABLE rulegen_probes ({declared})")
        db.rows(f"INSERT INTO rulegen_probes {query}")
        yield "rulegen_probes"
        db.rows("DROP TABLE rulegen_probes")


def _values(db: Connection, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    """Yield queries that together give these rows: few, since the rules are planned for each."""
    if db.driver.load_rows and rows:
        db.driver.load_rows(names, rows)
        yield f"SELECT * FROM {LOCAL_ROWS}"
        return
    step = min(10_000 if db.engine.has_values else 1000, CELLS_PER_QUERY // len(names) + 1)
    for start in range(0, len(rows), step):
        lines = [
            ", ".join("NULL" if cell is None else db.dialect.literal(cell) for cell in row)
            for row in rows[start : start + step]
        ]
        if db.engine.has_values:
            yield "VALUES (" + "),\n(".join(lines) + ")"
        else:
            yield "SELECT " + "\nUNION ALL SELECT ".join(lines)
