"""What rulegen tells its user: errors, and notes on anything it did unasked."""

import difflib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice

log = logging.getLogger("rulegen")


class RulegenError(ValueError):
    """Bad input or usage. The message says where, what, and what to do next."""


def note(message: str, choice: object = None) -> None:
    """Say one line; it reaches stderr unless the program has set up logging itself.

    `choice` is what was chosen for a whole file, where the note is about that and no one row.
    """
    log.warning(message, extra={"choice": choice})


def progress(message: str) -> None:
    """Say what is going on. The command shows this on a terminal, while work is long."""
    log.info(message)


@contextmanager
def _only(keep: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    log.addFilter(keep)
    try:
        yield
    finally:
        log.removeFilter(keep)


def quietly() -> AbstractContextManager[None]:
    """For work that repeats, whose notes have been given once."""
    return _only(lambda record: False)


@contextmanager
def holding_notes() -> Iterator[list[tuple[str, object]]]:
    """For work that may be thrown away. Its notes and their choices are collected, not given."""
    held: list[tuple[str, object]] = []

    def hold(record: logging.LogRecord) -> bool:
        if record.levelno > logging.INFO:
            held.append((record.getMessage(), vars(record).get("choice")))
        return record.levelno <= logging.INFO

    with _only(hold):
        yield held


def quoted(value: object) -> str:
    """A user's value as a message shows it: on one line, and never a screenful."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "…" + text[-1]


def some(values: Iterable[object], most: int = 6) -> str:
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggest(wanted: str, choices: Iterable[str]) -> str:
    """The closing sentence of a message about an unknown name."""
    by_case = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(wanted.casefold()[:200], by_case, n=1)
    if close:
        return f"Closest match: {quoted(by_case[close[0]])}."
    return f"There are: {some(by_case.values(), 12)}." if by_case else "There are none."
