"""Open each kind of database by its URL, for reading only."""

import importlib
import re
import sqlite3
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pyarrow as pa

from rulegen.db.urls import scheme
from rulegen.errors import RulegenError
from rulegen.model.columns.column import BOOLEAN_WORDS, BOOLEANS
from rulegen.sql.dialects import DIALECTS

Rows = Iterator[Sequence[Any]]
LOCAL_ROWS = "rulegen_lent"
# PyMySQL's arguments that are not text.
MYSQL_NUMBERS = (
    *("port", "connect_timeout", "read_timeout", "write_timeout"),
    *("max_allowed_packet", "client_flag"),
)
MYSQL_SWITCHES = (
    *("local_infile", "autocommit", "use_unicode", "binary_prefix", "defer_connect", "compress"),
    *("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity"),
)
SWITCH = BOOLEANS | BOOLEAN_WORDS | {"on": True, "off": False}
LOCAL_SPARK = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.sql.shuffle.partitions": "8",
    # No query is run twice, so on one machine tuning and compiling each costs more than it saves.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.subexpressionElimination.enabled": "false",
}


@dataclass(frozen=True)
class Driver:
    """The operations that rulegen needs of an open database."""

    execute: Callable[[str], Rows]
    describe: Callable[[str], list[tuple[str, str]]]  # a query's columns and their types
    read_file: Callable[[str], str] | None = None  # what to write after FROM for a file
    # Loads rows, under these column names, into the table LOCAL_ROWS, which only we can see.
    load_rows: Callable[[Sequence[str], Sequence[Sequence[Any]]], None] | None = None


def _import_driver(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise RulegenError(
            f"This database needs a driver: pip install 'rulegen[{extra}]'"
        ) from None


def _by_cursor(cursor: Callable[[], Any], type_name: Callable[[Any], str], **extras: Any) -> Driver:
    """Build a Driver on DB-API cursors. `type_name` reads an entry of a cursor's description."""

    def execute(query: str) -> Rows:
        with closing(cursor()) as open_cursor:
            open_cursor.execute(query)
            while open_cursor.description and (batch := open_cursor.fetchmany(10_000)):
                yield from batch

    def describe(query: str) -> list[tuple[str, str]]:
        with closing(cursor()) as open_cursor:
            open_cursor.execute(query)
            return [(column[0], type_name(column).lower()) for column in open_cursor.description]

    return Driver(execute, describe, **extras)


def _file(url: str) -> Path | None:
    """Return the URL's file. As in SQLAlchemy, /// starts a relative path and //// an absolute."""
    name = url.partition("://")[2].partition("?")[0].removeprefix("/")
    if name in ("", ":memory:"):
        return None
    if not Path(name).is_file():
        raise RulegenError(
            f"{name}: no such database. An absolute path takes four slashes:"
            f" {scheme(url)}:////home/..."
        )
    return Path(name)


def read_only_uri(path: PurePath) -> str:
    """SQLite refuses a URI with a host, so a Windows share's server goes into the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri()) + "?mode=ro"


def sqlite(url: str, stack: ExitStack) -> Driver:
    path = _file(url)
    db = sqlite3.connect(read_only_uri(path.resolve()) if path else ":memory:", uri=True)
    stack.callback(db.close)

    def load_rows(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        db.execute(f"DROP TABLE IF EXISTS temp.{LOCAL_ROWS}")
        db.execute(f"CREATE TEMP TABLE {LOCAL_ROWS} ({', '.join(names)})")
        db.executemany(
            f"INSERT INTO temp.{LOCAL_ROWS} VALUES ({', '.join('?' * len(names))})", rows
        )

    return _by_cursor(db.cursor, lambda column: "any", load_rows=load_rows)


def duckdb(url: str, stack: ExitStack) -> Driver:
    path = _file(url)
    # DuckDB would take most of the machine's memory, and spill beside the user's file.
    config = {
        "memory_limit": "1GB",
        "temp_directory": stack.enter_context(tempfile.TemporaryDirectory()),
    }
    config |= dict(parse_qsl(url.partition("?")[2]))
    db = _import_driver("duckdb", "duckdb").connect(
        str(path or ":memory:"), read_only=bool(path), config=config
    )
    stack.callback(db.close)

    local_rows: dict[str, Any] = {}

    def cursor() -> Any:
        new_cursor = db.cursor().execute("SET enable_progress_bar = false")
        return new_cursor.register(LOCAL_ROWS, pa.table(local_rows)) if local_rows else new_cursor

    def load_rows(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        local_rows.update(zip(names, map(pa.array, zip(*rows))))

    def read_file(name: str) -> str:
        path_literal = DIALECTS["duckdb"].literal(name)
        if name.lower().endswith(".parquet"):
            return f"read_parquet({path_literal})"
        # Left to guess, it reads Yes as a boolean and drops rows that start with #.
        types = "['BIGINT', 'DOUBLE', 'DATE', 'TIMESTAMP', 'VARCHAR']"
        return (
            f"read_csv({path_literal}, header = true, skip = 0, comment = '', auto_type_candidates"
            f" = {types})"
        )

    return _by_cursor(
        cursor, lambda column: str(column[1]), read_file=read_file, load_rows=load_rows
    )


def _mysql_arguments(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    login = {"host": parts.hostname, "user": parts.username, "password": parts.password}
    arguments: dict[str, Any] = {key: unquote(value) for key, value in login.items() if value}
    arguments |= {"database": unquote(parts.path[1:]) or None, "port": parts.port or 3306}
    for key, text in parse_qsl(parts.query):
        arguments[key] = text
        if key in MYSQL_NUMBERS and text.isdecimal():
            arguments[key] = int(text)
        elif key in MYSQL_SWITCHES and text.lower() in SWITCH:
            arguments[key] = SWITCH[text.lower()]
        elif key in MYSQL_NUMBERS + MYSQL_SWITCHES:
            wanted = "a whole number" if key in MYSQL_NUMBERS else "1 or 0"
            raise RulegenError(f"In the database URL, {key} needs {wanted}.")
    return arguments


def postgres(url: str, stack: ExitStack) -> Driver:
    psycopg = _import_driver("psycopg", "postgres")
    # libpq parses its own URLs. As in SQLAlchemy, a user's name or password may hold an @.
    rest = re.sub("@(?=[^/?]*@)", "%40", url.partition("://")[2])
    rest = re.sub("(?<=[?&])database=", "dbname=", rest)
    arguments = psycopg.conninfo.conninfo_to_dict(f"postgresql://{rest}")
    db = psycopg.connect(
        autocommit=True, **{"connect_timeout": 20, "client_encoding": "utf8"} | arguments
    )
    stack.callback(db.close)
    db.execute("SET default_transaction_read_only = on")
    db.execute("SET jit = off")  # compiling a large CASE takes far longer than running it
    return _by_cursor(db.cursor, lambda column: str(column.type_display))


def mysql(url: str, stack: ExitStack) -> Driver:
    driver = _import_driver("pymysql", "mysql")
    db = driver.connect(
        **{"charset": "utf8mb4", "autocommit": True, "connect_timeout": 20} | _mysql_arguments(url)
    )
    stack.callback(lambda: db.open and db.close())
    db.cursor().execute("SET SESSION TRANSACTION READ ONLY")
    types = driver.constants.FIELD_TYPE
    db.decoders = db.decoders | {types.BIT: int.from_bytes}  # which would come as bytes
    names = {types.FLOAT: "float", types.BIT: "int"}
    return _by_cursor(db.cursor, lambda column: names.get(column[1], "any"))


def _if_reachable(clean_up: Callable[..., Any], *arguments: Any) -> None:
    """Clean up, ignoring failure: a lost server must not hide the error that came first."""
    with suppress(Exception):
        clean_up(*arguments)


def spark(url: str, stack: ExitStack) -> Driver:
    sessions = _import_driver("pyspark.sql", "spark").SparkSession
    builder, where = sessions.builder.appName("rulegen"), url.partition("://")[2] or "local[*]"
    if scheme(url) == "sc":
        session = sessions.builder.remote(url).create()  # an option would call the server at once
        stack.callback(_if_reachable, session.stop)
        # Its default is to keep trying a lost server for ten minutes.
        retries = _import_driver("pyspark.sql.connect.client.retries", "spark")
        session.client.set_retry_policies([retries.DefaultPolicy(max_retries=4)])
    elif not (session := sessions.getActiveSession()):
        builder = builder.config("spark.ui.enabled", "false").config("spark.log.level", "OFF")
        builder = builder.config("spark.ui.showConsoleProgress", "false")
        if where.startswith("local"):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            builder = builder.config(map=LOCAL_SPARK | {"spark.sql.warehouse.dir": folder})
        session = builder.master(where if where.startswith("local") else url).getOrCreate()
        stack.callback(_if_reachable, session.stop)
    return over_session(session, stack)


def over_session(session: Any, stack: ExitStack) -> Driver:
    def describe(query: str) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in session.sql(query).schema]

    def read_file(name: str) -> str:
        if glob(name):  # Spark would look in the folder where its session began
            name = str(Path(name).absolute())
        if name.lower().endswith(".parquet"):
            return view(session.read.parquet(name), stack)
        delimiter = "\t" if ".tsv" in name.lower() else ","
        frame = session.read.csv(
            name, sep=delimiter, escape='"', header=True, inferSchema=True, mode="FAILFAST"
        )
        return view(frame, stack)

    return Driver(lambda query: iter(session.sql(query).collect()), describe, read_file)


def view(frame: Any, stack: ExitStack) -> str:
    """Register a Spark DataFrame as a view until the stack closes, and return its name."""
    name = f"rulegen_{uuid.uuid4().hex}"
    frame.createTempView(name)
    stack.callback(_if_reachable, frame.sparkSession.catalog.dropTempView, name)
    return name
