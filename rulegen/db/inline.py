"""Rows written into a query, so that nothing need be created in the user's database."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rulegen.db.connection import Connection
from rulegen.model.columns import Kind

CELLS_A_QUERY = 30_000


def sources(
    db: Connection, columns: Mapping[str, Kind], rows: Sequence[Sequence[Any]]
) -> Iterator[str]:
    """Subqueries that together give each row's position and then its cells."""
    dialect, engine = db.dialect, db.engine
    casts = {"numeric": f"CAST({{c}} AS {dialect.double})", "nominal": dialect.text}
    casts |= {"date": "CAST({c} AS DATE)", "boolean": "CAST({c} AS BOOLEAN)"}
    casts |= dict.fromkeys(engine.stand_ins, "{c}")
    typed = "".join(
        f", {casts[kind].format(c=f'c{j}')} AS {dialect.identifier(name)}"
        for j, (name, kind) in enumerate(columns.items())
    )
    names = ", ".join(["rulegen_row", *(f"c{j}" for j in range(len(columns)))])
    step = min(10_000 if engine.has_values else 1000, CELLS_A_QUERY // (len(columns) + 1) + 1)
    for start in range(0, len(rows), step):
        lines = [
            ", ".join("NULL" if cell is None else dialect.literal(cell) for cell in (j, *row))
            for j, row in enumerate(rows[start : start + step], start)
        ]
        if engine.has_values:
            values = "VALUES (" + "),\n(".join(lines) + ")"
        else:
            values = "SELECT " + "\nUNION ALL SELECT ".join(lines)
        query = f"WITH probe ({names}) AS ({values}) SELECT rulegen_row{typed} FROM probe"
        if not any(name.lower() in engine.lost_names for name in columns):
            yield f"({query})"
            continue
        # A temporary table is no part of the user's file.
        declared = ", ".join(["rulegen_row", *map(dialect.identifier, columns)])
        db.rows(f"CREATE TEMP TABLE rulegen_probes ({declared})")
        db.rows(f"INSERT INTO rulegen_probes {query}")
        yield "rulegen_probes"
        db.rows("DROP TABLE rulegen_probes")
