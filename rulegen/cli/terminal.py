"""Results go to stdout or a file; notes, and progress on a terminal, go to stderr."""

import logging
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from rulegen.errors import RulegenError, log
from rulegen.files import write_atomically

PIPE_WIDTH = 100
CLOSED_PIPE = 141  # what a shell reports for a program ended by SIGPIPE


class Reporter(logging.Handler):
    """Prints notes, and on a terminal shows progress in a status line."""

    status: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.levelno > logging.INFO:
            self.clear()
            print(message, file=sys.stderr)
        elif sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            self.status = self.status or Console(stderr=True).status("")
            self.status.update(Text(message))
            self.status.start()

    def clear(self) -> None:
        if self.status:
            self.status.stop()


REPORTER = Reporter()


@contextmanager
def reporting() -> Iterator[None]:
    log.addHandler(REPORTER)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        REPORTER.clear()
        log.removeHandler(REPORTER)


def width() -> int:
    return min(shutil.get_terminal_size().columns, 160) if sys.stdout.isatty() else PIPE_WIDTH


def colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def write(result: str | Iterable[bytes], output: str | None = None) -> None:
    REPORTER.clear()
    chunks = [result.encode(errors="backslashreplace")] if isinstance(result, str) else result
    try:
        if output and output != "-":
            write_atomically(output, chunks)
        else:
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.flush()
    except OSError as error:
        # Python would try to flush again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        raise RulegenError(
            f"Cannot write the output: {error.strerror}. Send it elsewhere."
        ) from None


def protect(output: str | None, *inputs: str | None) -> None:
    for name in inputs:
        if (
            output
            and name
            and os.path.isfile(output)
            and os.path.isfile(name)
            and os.path.samefile(output, name)
        ):
            raise RulegenError(
                f"-o would overwrite {name}, which this run reads. Name another file."
            )
