"""The entry point, and the one place where errors become messages."""

import signal
import sys

from rulegen.cli.startup import tune
from rulegen.errors import RulegenError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    tune()
    try:
        from rulegen.cli.commands import app
        from rulegen.cli.terminal import reporting

        with reporting():
            app(prog_name="rulegen")
    except RulegenError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Learn inside DuckDB: rulegen compile duckdb:// --table FILE")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
