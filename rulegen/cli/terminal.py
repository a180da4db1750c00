"""Results go to stdout or a file; notes, and progress on a terminal, go to stderr."""

import errno
import logging
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from typing import Any

from rulegen.cli.spelling import CommandLine
from rulegen.errors import RulegenError, log
from rulegen.files import write_atomically
from rulegen.interface import speaking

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
        with speaking(CommandLine()):
            yield
    finally:
        REPORTER.clear()
        log.removeHandler(REPORTER)


def on_screen() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def shares_screen_with_notes() -> bool:
    """Whether stdout ends up beside stderr: on a terminal, in a pager, or in the same file."""
    try:
        output, notes = os.fstat(sys.stdout.fileno()), os.fstat(sys.stderr.fileno())
    except (AttributeError, OSError, ValueError):  # a stream is closed, or is not a file
        return on_screen()
    is_piped_to_screen = stat.S_ISFIFO(output.st_mode) and sys.stderr.isatty()
    # Windows gives every pipe the inode 0, which would make any two look the same.
    is_same_file = bool(output.st_ino) and os.path.samestat(output, notes)
    return is_piped_to_screen or is_same_file or (on_screen() and sys.stderr.isatty())


def width() -> int:
    return min(shutil.get_terminal_size().columns, 160) if on_screen() else PIPE_WIDTH


def colour() -> bool:
    return on_screen() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(text: str) -> None:
    write({None: text})


def _chunks(path: str | None, result: str | bytes | Iterable[bytes]) -> Iterable[bytes]:
    if not isinstance(result, str):
        return [result] if isinstance(result, bytes) else result
    # Excel takes a CSV file for UTF-8 only if it starts with a byte order mark.
    marked = str(path).lower().endswith(".csv") and not result.isascii()
    return [result.encode("utf-8-sig" if marked else "utf-8", "backslashreplace")]


def write(results: Mapping[str | None, str | bytes | Iterable[bytes]]) -> None:
    """Each result to its file, or under None or - to stdout."""
    REPORTER.clear()
    encoded = {path: _chunks(path, result) for path, result in results.items()}
    closed = False

    def to_stdout() -> None:
        nonlocal closed
        closed = not all(
            _printed(chunks) for path, chunks in encoded.items() if path in (None, "", "-")
        )

    try:
        write_atomically(
            {path: chunks for path, chunks in encoded.items() if path and path != "-"}, to_stdout
        )
    except BrokenPipeError:
        closed = True
    if closed:
        sys.exit(CLOSED_PIPE)


def _printed(chunks: Iterable[bytes]) -> bool:
    """Write to stdout. Return False if the reader has closed the pipe, as `head` does."""
    if sys.stdout is None:
        raise RulegenError("stdout is closed. Name a file with -o.")
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.flush()
    except OSError as error:
        # Python would try to flush again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
        if isinstance(error, BrokenPipeError) or closed_on_windows:
            return False
        raise RulegenError(
            f"Cannot write the output: {error.strerror}. Send it elsewhere."
        ) from None
    return True


def protect(outputs: Iterable[str | None], *inputs: str | None) -> None:
    """Refuse to write over a file that is read: by its name, as stdin, or by its database URL."""
    for output, name in product(filter(None, outputs), filter(None, inputs)):
        if os.path.isfile(output) and _is_read_as(output, name):
            raise RulegenError(
                f"-o would overwrite {output}, which this run reads. Name another file."
            )


def _is_read_as(output: str, name: str) -> bool:
    path = name.partition(":///")[2].partition("?")[0] or name
    try:
        read = os.fstat(sys.stdin.fileno()) if name == "-" and sys.stdin else os.stat(path)
    except (OSError, ValueError):
        return False
    return os.path.samestat(read, os.stat(output))
