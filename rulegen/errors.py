"""What rulegen tells its user: errors, and notes on anything it did unasked."""

import difflib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import NamedTuple

from rulegen.interface import option_label

log = logging.getLogger("rulegen")


class RulegenError(ValueError):
    """Bad input or usage. The message says where, what, and what to do next."""

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option  # the Python keyword of the option that is at fault, if one is


def option_error(option: str, problem: str) -> RulegenError:
    """An error in the value of one option. The message starts with its name."""
    return RulegenError(f"{option_label(option)}: {problem}", option)


class Note(NamedTuple):
    message: str
    choice: object  # what was chosen for a whole file, if the note is about that and not a row


# A context variable, so that one thread's quiet work does not silence another's.
_held_notes: ContextVar[list[Note] | None] = ContextVar("held_notes", default=None)


def note(message: str, choice: object = None) -> None:
    """Tell the user something. It reaches stderr, unless the program has set up logging itself."""
    if (held := _held_notes.get()) is None:
        log.warning(message)
    else:
        held.append(Note(message, choice))


def warn(message: str, choice: object = None) -> None:
    """Give a note that stands out, because the table may be misread or the rules may mislead."""
    note(f"Warning: {message}", choice)


_scores_are_listed = ContextVar("scores_are_listed", default=False)


def note_score(message: str) -> None:
    """Give a note on how well the rules score, unless the user is about to see it in a listing."""
    if not _scores_are_listed.get():
        note(message)


@contextmanager
def scores_listed(are_listed: bool) -> Iterator[None]:
    """State whether a listing will show the scores in the place where notes appear."""
    token = _scores_are_listed.set(are_listed)
    try:
        yield
    finally:
        _scores_are_listed.reset(token)


def held_notes() -> list[Note] | None:
    """Return the list that notes are being collected in, or None if they are given at once."""
    return _held_notes.get()


# It gets each message of progress, and None at each checkpoint. It may raise to stop the work.
Listener = Callable[[str | None], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def progress(message: str) -> None:
    """Say what is going on. The command shows this on a terminal, while work is long."""
    log.info(message)
    if listener := _listener.get():
        listener(message)


def checkpoint() -> None:
    """Give any listener a chance to stop the work. Long loops call this on each round."""
    if listener := _listener.get():
        listener(None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Pass the progress of this context, and of the threads that work for it, to a listener."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def holding_notes() -> Iterator[list[Note]]:
    """Collect notes instead of giving them, for work that repeats or may be thrown away."""
    held: list[Note] = []
    token = _held_notes.set(held)
    try:
        yield held
    finally:
        _held_notes.reset(token)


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
