"""Why a column is not an ordinary input, recorded as data by the code that decides it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto
from typing import NamedTuple

from rulegen.errors import Note, held_notes


class Reason(Enum):
    TARGET = auto()
    ROLE = auto()  # the detail is the option that names it, such as "weight" or "time"
    IGNORED = auto()  # the detail is the option that leaves it out: "ignore" or "only"
    SHARED_NAME = auto()
    TIED = auto()  # it could undo the direction that was asked for another value
    EMPTY = auto()
    CONSTANT = auto()
    IDENTIFIER = auto()  # the detail completes "it looks…"
    TEXT = auto()  # personal or free text; the detail says what it holds
    TOO_MANY_VALUES = auto()  # to fetch from a database; the detail is the limit
    # The columns with the remaining reasons are still learned from.
    WORDS_ONLY = auto()  # the detail says what it holds
    HOUR_ONLY = auto()
    CODES = auto()  # its numbers are read as categories; the detail completes "it…"
    KEPT_IDENTIFIER = auto()  # by a textbook algorithm; the detail completes "it looks…"
    LEAK = auto()


class ColumnStatus(NamedTuple):
    reason: Reason
    detail: str = ""


class _Recording(NamedTuple):
    statuses: dict[str, ColumnStatus]
    notes: list[Note] | None  # where notes went when it began


_recording: ContextVar[_Recording | None] = ContextVar("statuses", default=None)


@contextmanager
def recording_statuses() -> Iterator[dict[str, ColumnStatus]]:
    """Collect the last status on each column, by its name.

    Work that holds back its own notes, such as a fold of cross-validation, records nothing.
    """
    statuses: dict[str, ColumnStatus] = {}
    token = _recording.set(_Recording(statuses, held_notes()))
    try:
        yield statuses
    finally:
        _recording.reset(token)
        for name, status in statuses.items():  # an enclosing recording gets them too
            record_status(name, *status)


def record_status(name: str, reason: Reason, detail: str = "") -> None:
    recording = _recording.get()
    if recording and recording.notes is held_notes():
        recording.statuses[name] = ColumnStatus(reason, detail)
