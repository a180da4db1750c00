"""Each database, as a record of how it differs from the others."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from rulegen.db import drivers
from rulegen.model.columns.column import Kind
from rulegen.sql.dialects import DIALECTS
from rulegen.sql.syntax import Dialect


@dataclass(frozen=True)
class Engine:
    name: str
    schemes: tuple[str, ...]  # of its URLs
    dialect: Dialect
    open: Callable[[str, ExitStack], drivers.Driver]
    in_process: bool = False  # it needs no server
    runs_portable: bool = False  # it can run the SQL that is generated for no named dialect
    stand_ins: Mapping[Kind, Kind] = field(default_factory=dict)  # for kinds it has no type for
    exact_text: str = "{}"  # text that groups byte for byte
    timestamp: str = "CAST({c} AS TIMESTAMP)"  # from text, with no zone
    has_values: bool = True  # VALUES (...), (...) can stand as a query
    lost_names: tuple[str, ...] = ()  # names that a subquery's columns cannot have
    # The rest serves learning, which is possible only in engines with a row hash.
    row_hash: str = ""  # hashes {cells} to a whole number from 0 to below {modulus}
    unnest: str = "UNNEST(ARRAY[{}])"
    element: str = "(CAST(ARRAY[{items}] AS {type}[]))[{at}]"
    number_element: str = ""  # a spelling for arrays of numbers that the engine parses faster


SPARK = Engine(
    "Spark",
    ("spark", "sc"),
    DIALECTS["spark"],
    drivers.spark,
    in_process=True,
    timestamp="CAST({c} AS TIMESTAMP_NTZ)",
    row_hash="pmod(xxhash64({cells}), {modulus})",
    unnest="EXPLODE(ARRAY({}))",
    element="ELEMENT_AT(ARRAY({items}), {at})",
)
ENGINES = (
    Engine(
        "SQLite",
        ("sqlite",),
        DIALECTS["sqlite"],
        drivers.sqlite,
        in_process=True,
        runs_portable=True,
        stand_ins={"boolean": "numeric", "date": "nominal"},
        exact_text="CAST({} AS TEXT) COLLATE BINARY",
        timestamp="{c}",
        lost_names=("true", "false"),
    ),
    Engine(
        "DuckDB",
        ("duckdb",),
        DIALECTS["duckdb"],
        drivers.duckdb,
        in_process=True,
        runs_portable=True,
        row_hash="hash({cells}) % {modulus}",
        number_element="(CAST('[{items}]' AS {type}[]))[{at}]",
    ),
    Engine(
        "PostgreSQL",
        ("postgresql", "postgres"),
        DIALECTS["postgres"],
        drivers.postgres,
        runs_portable=True,
        row_hash="abs(CAST(hashtext(CAST(ROW({cells}) AS text)) AS bigint)) % {modulus}",
    ),
    Engine(
        "MySQL",
        ("mysql", "mariadb"),
        DIALECTS["mysql"],
        drivers.mysql,
        stand_ins={"boolean": "numeric"},
        exact_text="{} COLLATE utf8mb4_bin",
        timestamp="CAST({c} AS DATETIME)",
        has_values=False,  # MySQL and MariaDB spell it differently
    ),
    SPARK,
)
BY_SCHEME = {scheme: engine for engine in ENGINES for scheme in engine.schemes}
