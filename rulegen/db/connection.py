"""Open a database by its URL, for reading only."""

import importlib
import re
import sqlite3
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from rulegen.db.urls import masked, scheme, secrets
from rulegen.emit.dialects import DIALECTS, Dialect
from rulegen.errors import RulegenError, quoted, suggest

Rows = Iterator[Sequence[Any]]
FILE = re.compile(r"(?i)\.(parquet|csv|tsv)(\.gz)?$")


class QueryFailed(RulegenError):
    def __init__(self, where: str, reason: str) -> None:
        super().__init__(
            f"{where}: {reason} Check the names and the data, and that the database is up."
        )
        self.reason = reason


@dataclass
class Connection:
    engine: str
    dialect: Dialect
    url: str
    execute: Callable[[str], Rows]
    describe: Callable[[str], list[tuple[str, str]]]
    read_file: Callable[[str], str] | None = None

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each driver has its own family of errors
            raise QueryFailed(masked(self.url), _reason(error, self.url)) from None

    def stream(self, query: str) -> Rows:
        with self._reporting():
            yield from self.execute(query)

    def rows(self, query: str) -> list[Sequence[Any]]:
        return list(self.stream(query))

    def columns(self, source: str) -> list[tuple[str, str]]:
        """Names, and the engine's own words for their types."""
        with self._reporting():
            return self.describe(f"SELECT * FROM {source} AS described LIMIT 0")

    def source(self, table: str | None, query: str | None) -> str:
        """What to write after FROM."""
        if bool(table) == bool(query):
            raise RulegenError(
                f"{masked(self.url)} is a database. Give either --table NAME or --query SQL."
            )
        if (
            table
            and self.read_file
            and FILE.search(table)
            and (Path(table).exists() or re.search("[*/]", table))
        ):
            with self._reporting():
                return self.read_file(table)
        return self.dialect.table(table) if table else f"(\n{(query or '').strip().rstrip(';')}\n)"


def _reason(error: Exception, url: str) -> str:
    if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
        raise KeyboardInterrupt  # DuckDB turns Ctrl-C into an error of its own
    text = str(error).strip() or type(error).__name__
    if inner := re.search(r'\tdetails = "(.*)"', text):  # Spark Connect, inside gRPC's report
        text = inner[1]
    text = re.split(r"\n\s*\n|\nLINE \d|SQLSTATE|\n\tat ", text)[0]
    for secret in secrets(url):
        text = text.replace(secret, "***")
    return " ".join(text.split())[:400].rstrip(".") + "."


def _driver(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise RulegenError(
            f"This database needs a driver: pip install 'rulegen[{extra}]'"
        ) from None


def _by_cursor(
    engine: str, url: str, cursor: Callable[[], Any], type_name: Callable[[Any], str]
) -> Connection:
    def execute(query: str) -> Rows:
        with closing(cursor()) as open_cursor:
            open_cursor.execute(query)
            while batch := open_cursor.fetchmany(10_000):
                yield from batch

    def describe(query: str) -> list[tuple[str, str]]:
        with closing(cursor()) as open_cursor:
            open_cursor.execute(query)
            return [(column[0], type_name(column).lower()) for column in open_cursor.description]

    dialect = DIALECTS[
        engine.lower().removesuffix("ql") if engine == "PostgreSQL" else engine.lower()
    ]
    return Connection(engine, dialect, url, execute, describe)


def _file(url: str) -> Path | None:
    """As in SQLAlchemy, three slashes start a relative path and four an absolute one."""
    name = url.partition("://")[2].partition("?")[0].removeprefix("/")
    if name in ("", ":memory:"):
        return None
    if not Path(name).is_file():
        raise RulegenError(
            f"{name}: no such database. An absolute path takes four slashes:"
            f" {scheme(url)}:////home/..."
        )
    return Path(name)


def _sqlite(url: str, stack: ExitStack) -> Connection:
    path = _file(url)
    db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro" if path else ":memory:", uri=True)
    stack.callback(db.close)
    return _by_cursor("SQLite", url, db.cursor, lambda column: "any")


def _duckdb(url: str, stack: ExitStack) -> Connection:
    path = _file(url)
    # DuckDB would take most of the machine's memory, and spill beside the user's file.
    config = {
        "memory_limit": "1GB",
        "temp_directory": stack.enter_context(tempfile.TemporaryDirectory()),
    }
    config |= dict(parse_qsl(url.partition("?")[2]))
    db = _driver("duckdb", "duckdb").connect(
        str(path or ":memory:"), read_only=bool(path), config=config
    )
    stack.callback(db.close)

    def cursor() -> Any:
        return db.cursor().execute("SET enable_progress_bar = false")

    found = _by_cursor("DuckDB", url, cursor, lambda column: str(column[1]))

    def read_file(name: str) -> str:
        literal = found.dialect.literal(name)
        if name.lower().endswith(".parquet"):
            return f"read_parquet({literal})"
        # Left to guess, it reads Yes as a boolean and drops rows that start with #.
        types = "['BIGINT', 'DOUBLE', 'DATE', 'TIMESTAMP', 'VARCHAR']"
        return (
            f"read_csv({literal}, header = true, skip = 0, comment = '', auto_type_candidates ="
            f" {types})"
        )

    found.read_file = read_file
    return found


def _parts(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    named = {
        "host": parts.hostname,
        "user": parts.username,
        "password": parts.password,
        "database": parts.path[1:],
    }
    given = {key: unquote(value) for key, value in named.items() if value}
    return given | ({"port": parts.port} if parts.port else {}) | dict(parse_qsl(parts.query))


def _postgres(url: str, stack: ExitStack) -> Connection:
    given = {"connect_timeout": 20, "client_encoding": "utf8"} | _parts(url)
    given["dbname"] = given.pop("database", given.get("dbname"))
    db = _driver("psycopg", "postgres").connect(autocommit=True, **given)
    stack.callback(db.close)
    db.execute("SET default_transaction_read_only = on")
    db.execute("SET jit = off")  # compiling a large CASE takes far longer than running it
    return _by_cursor("PostgreSQL", url, db.cursor, lambda column: str(column.type_display))


def _mysql(url: str, stack: ExitStack) -> Connection:
    driver = _driver("pymysql", "mysql")
    db = driver.connect(
        **{"charset": "utf8mb4", "autocommit": True, "connect_timeout": 20} | _parts(url)
    )
    stack.callback(lambda: db.open and db.close())
    db.cursor().execute("SET SESSION TRANSACTION READ ONLY")
    return _by_cursor("MySQL", url, db.cursor, lambda column: "any")


def _if_reachable(tidy: Callable[..., Any], *arguments: Any) -> None:
    """A lost server has nothing left to tidy, and failing to must not hide the first error."""
    with suppress(Exception):
        tidy(*arguments)


def _spark(url: str, stack: ExitStack) -> Connection:
    sessions = _driver("pyspark.sql", "spark").SparkSession
    builder, where = sessions.builder.appName("rulegen"), url.partition("://")[2] or "local[*]"
    if scheme(url) == "sc":
        session = sessions.builder.remote(url).create()  # an option would call the server at once
        stack.callback(_if_reachable, session.stop)
        # Its default is to keep trying a lost server for ten minutes.
        retries = _driver("pyspark.sql.connect.client.retries", "spark")
        session.client.set_retry_policies([retries.DefaultPolicy(max_retries=4)])
    elif not (session := sessions.getActiveSession()):
        builder = builder.config("spark.ui.enabled", "false").config("spark.log.level", "OFF")
        builder = builder.config("spark.ui.showConsoleProgress", "false")
        if where.startswith("local"):
            builder = builder.config("spark.driver.bindAddress", "127.0.0.1").config(
                "spark.driver.host", "127.0.0.1"
            )
            builder = builder.config("spark.sql.shuffle.partitions", "8")
            builder = builder.config(
                "spark.sql.warehouse.dir", stack.enter_context(tempfile.TemporaryDirectory())
            )
        session = builder.master(where if where.startswith("local") else url).getOrCreate()
        stack.callback(_if_reachable, session.stop)
    return _over_session(session, url, stack)


def _over_session(session: Any, url: str, stack: ExitStack) -> Connection:
    def describe(query: str) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in session.sql(query).schema]

    def read_file(name: str) -> str:
        if glob(name):  # Spark would look in the folder where its session began
            name = str(Path(name).absolute())
        if name.lower().endswith(".parquet"):
            return view(session.read.parquet(name), stack)
        gap = "\t" if ".tsv" in name.lower() else ","
        return view(
            session.read.csv(
                name, sep=gap, escape='"', header=True, inferSchema=True, mode="FAILFAST"
            ),
            stack,
        )

    return Connection(
        "Spark",
        DIALECTS["spark"],
        url,
        lambda q: iter(session.sql(q).collect()),
        describe,
        read_file,
    )


def view(frame: Any, stack: ExitStack) -> str:
    """A name for a Spark DataFrame, for as long as the stack is open."""
    name = f"rulegen_{uuid.uuid4().hex}"
    frame.createTempView(name)
    stack.callback(_if_reachable, frame.sparkSession.catalog.dropTempView, name)
    return name


OPENERS = {
    "sqlite": _sqlite,
    "duckdb": _duckdb,
    "postgresql": _postgres,
    "postgres": _postgres,
    "mysql": _mysql,
    "mariadb": _mysql,
    "spark": _spark,
    "sc": _spark,
}


@contextmanager
def connect(url: str) -> Iterator[Connection]:
    if scheme(url) not in OPENERS:
        raise RulegenError(
            f"{quoted(masked(url))} is not a database URL that rulegen can open, such as "
            f"duckdb:///sales.duckdb. {suggest(scheme(url), OPENERS)}"
        )
    with ExitStack() as stack:
        try:
            db = OPENERS[scheme(url)](url, stack)
        except RulegenError:
            raise
        except Exception as error:  # each driver has its own family of errors
            raise RulegenError(
                f"Cannot connect to {masked(url)}: {_reason(error, url)} Check the URL, and "
                "percent-encode any @ / ? or # in a password."
            ) from None
        yield db


@contextmanager
def open_table(
    source: Any, table: str | None, query: str | None
) -> Iterator[tuple[Connection, str, str]]:
    """A connection, what to write after FROM, and the name for messages."""
    if isinstance(source, str):
        with connect(source) as db:
            yield db, db.source(table, query), table or "the query"
    else:
        with ExitStack() as stack:
            yield (
                _over_session(source.sparkSession, "Spark", stack),
                view(source, stack),
                "the table",
            )
