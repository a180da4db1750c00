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
    dialect, mysql = db.dialect, db.engine == "MySQL"
    casts = {"numeric": f"CAST({{c}} AS {dialect.double})", "nominal": dialect.text}
    casts["date"] = "{c}" if db.engine == "SQLite" else "CAST({c} AS DATE)"
    casts["boolean"] = "{c}" if mysql else "CAST({c} AS BOOLEAN)"
    typed = "".join(
        f", {casts[kind].format(c=f'c{j}')} AS {dialect.identifier(name)}"
        for j, (name, kind) in enumerate(columns.items())
    )
    names = ", ".join(["rulegen_row", *(f"c{j}" for j in range(len(columns)))])
    step = min(1000 if mysql else 10_000, CELLS_A_QUERY // (len(columns) + 1) + 1)
    for start in range(0, len(rows), step):
        lines = [
            ", ".join("NULL" if cell is None else dialect.literal(cell) for cell in (j, *row))
            for j, row in enumerate(rows[start : start + step], start)
        ]
        # MySQL and MariaDB spell VALUES differently.
        values = (
            "SELECT " + "\nUNION ALL SELECT ".join(lines)
            if mysql
            else "VALUES (" + "),\n(".join(lines) + ")"
        )
        yield f"(WITH probe ({names}) AS ({values}) SELECT rulegen_row{typed} FROM probe)"
