"""Results go to stdout or a file; notes, and progress on a terminal, go to stderr."""

import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rulegen.errors import RulegenError, log
from rulegen.files import write_atomically

PIPE_WIDTH = 100
CLOSED_PIPE = 141  # what a shell reports for a program ended by SIGPIPE


class Reporter(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.doing, self.showing, self.start = "", False, time.monotonic()
        self.screen = threading.RLock()

    def emit(self, record: logging.LogRecord) -> None:
        with self.screen:
            if record.levelno == logging.INFO:
                self.doing = record.getMessage()
            else:
                self.clear()
                print(record.getMessage(), file=sys.stderr)

    def clear(self) -> None:
        with self.screen:
            if self.showing:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self.showing = False

    def tick(self, done: threading.Event) -> None:
        while not done.wait(0.25 if self.showing else 1.0):
            with self.screen:
                if self.doing:
                    line = f"{time.monotonic() - self.start:.0f} s, {self.doing}"
                    print(f"\r\x1b[K{line[: width() - 1]}", end="", file=sys.stderr, flush=True)
                    self.showing = True


REPORTER = Reporter()


@contextmanager
def reporting() -> Iterator[None]:
    done = threading.Event()
    log.addHandler(REPORTER)
    log.setLevel(logging.INFO)
    log.propagate = False
    if sys.stderr.isatty():
        threading.Thread(target=REPORTER.tick, args=[done], daemon=True).start()
    try:
        yield
    finally:
        done.set()
        _end_progress()
        log.removeHandler(REPORTER)


def _end_progress() -> None:
    with REPORTER.screen:
        REPORTER.doing = ""
        REPORTER.clear()


def width() -> int:
    return min(shutil.get_terminal_size().columns, 160) if sys.stdout.isatty() else PIPE_WIDTH


def colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def write(result: str | Iterable[bytes], output: str | None = None) -> None:
    _end_progress()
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
