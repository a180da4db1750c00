"""The entry point, and the one place where errors become messages."""

import io
import signal
import sys

from rulegen.cli.startup import tune
from rulegen.errors import RulegenError


def main() -> None:
    sys.stderr = sys.stderr or io.StringIO()  # None where it was closed
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    tune()
    # As an exception, so that temporary files are removed.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        from rulegen.cli.commands import app
        from rulegen.cli.terminal import reporting

        with reporting():
            # On Windows, click would expand `--missing ?` to the names of files.
            app(prog_name="rulegen", windows_expand_args=False)
    except RulegenError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Learn inside DuckDB: rulegen compile duckdb:// --table FILE")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
