"""A connection to a database, whose failures become messages without the password."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

from rulegen.db.drivers import Driver, Rows
from rulegen.db.engines import BY_SCHEME, Engine
from rulegen.db.urls import masked, scheme, secrets
from rulegen.errors import RulegenError, suggest
from rulegen.interface import option_name
from rulegen.sql.syntax import Dialect

FILE = re.compile(r"(?i)\.(parquet|csv|tsv)(\.gz)?$")


class QueryFailed(RulegenError):
    def __init__(self, where: str, reason: str) -> None:
        super().__init__(
            f"{where}: {reason} Check the names and the data, and that the database is up."
        )
        self.reason = reason


@dataclass
class Connection:
    engine: Engine
    url: str
    driver: Driver

    @property
    def dialect(self) -> Dialect:
        return self.engine.dialect

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each driver has its own family of errors
            raise QueryFailed(masked(self.url), _reason(error, self.url)) from None

    def stream(self, query: str) -> Rows:
        with self._reporting():
            yield from self.driver.execute(query)

    def rows(self, query: str) -> list[Sequence[Any]]:
        return list(self.stream(query))

    def columns(self, source: str) -> list[tuple[str, str]]:
        """Return each column's name, and its type in the engine's own words."""
        with self._reporting():
            return self.driver.describe(f"SELECT * FROM {source} AS described LIMIT 0")

    def _is_file(self, table: str) -> bool:
        has_extension = self.driver.read_file and FILE.search(table)
        return bool(has_extension and (Path(table).exists() or re.search("[*/]", table)))

    def is_text(self, table: str | None) -> bool:
        """Whether the table is a delimited file, whose columns have no types of their own."""
        return bool(table and self._is_file(table) and not table.lower().endswith(".parquet"))

    def source(self, table: str | None, query: str | None) -> str:
        """Return what to write after FROM for this table, file or query."""
        if bool(table) == bool(query):
            raise RulegenError(
                f"{masked(self.url)} is a database. Give either"
                f" {option_name('table', placeholder='NAME')} or"
                f" {option_name('query', placeholder='SQL')}.",
                "table",
            )
        if table and self.driver.read_file and self._is_file(table):
            with self._reporting():
                return self.driver.read_file(table)
        return self.dialect.table(table) if table else f"(\n{(query or '').strip().rstrip(';')}\n)"


def by_column(rows: Sequence[Sequence[Any]], width: int) -> list[list[Any]]:
    """Return the cells of fetched rows as `width` lists, even if there is no row."""
    return [list(map(itemgetter(j), rows)) for j in range(width)]


def _reason(error: Exception, url: str) -> str:
    """Return the gist of a driver's error as one sentence, with any password hidden."""
    if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
        raise KeyboardInterrupt  # DuckDB turns Ctrl-C into an error of its own
    text = str(error).strip() or type(error).__name__
    if inner := re.search(r'\tdetails = "(.*)"', text):  # Spark Connect, inside gRPC's report
        text = inner[1]
    text = re.split(r"\n\s*\n|\nLINE \d|SQLSTATE|\n\tat ", text)[0]
    for secret in secrets(url):
        text = text.replace(secret, "***")
    return " ".join(text.split())[:400].rstrip(".") + "."


@contextmanager
def connect(url: str) -> Iterator[Connection]:
    if not (engine := BY_SCHEME.get(scheme(url))):
        raise RulegenError(
            f"Cannot open {masked(url)}: it is not a database URL that rulegen knows, such as "
            f"duckdb:///sales.duckdb. {suggest(scheme(url), BY_SCHEME)}"
        )
    with ExitStack() as stack:
        try:
            db = Connection(engine, url, engine.open(url, stack))
        except RulegenError:
            raise
        except Exception as error:  # each driver has its own family of errors
            problem = f"Cannot connect to {masked(url)}: {_reason(error, url)}"
            if "@" in url:
                problem += " Check the URL, and percent-encode any @ / ? or # in a password."
            raise RulegenError(problem) from None
        yield db
