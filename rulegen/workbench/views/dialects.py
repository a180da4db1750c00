"""The SQL dialect that the Code tab and the Export menu share."""

from flask import current_app, request

from rulegen.sql.dialects import DIALECTS, find_dialect

_SPELLINGS = {
    "portable": "Portable",
    "sqlite": "SQLite",
    "duckdb": "DuckDB",
    "postgres": "PostgreSQL",
    "mysql": "MySQL",
    "sqlserver": "SQL Server",
    "bigquery": "BigQuery",
}
DIALECT_TITLES = {name: _SPELLINGS.get(name, name.title()) for name in DIALECTS}


def chosen_dialect() -> str:
    """Return the SQL dialect that the request names, or else the one that was last chosen."""
    return find_dialect(request.args.get("dialect") or current_app.config.get("DIALECT")).name
