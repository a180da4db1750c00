"""Read a long text file in batches, each with a copy of the lines above the first row.

How a cell is read can depend on the whole file, as a date's format does. So the batches are valid
only if all are read alike and no row needs a note. Otherwise the caller must read the file whole.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO, Protocol, TypeVar

from rulegen.errors import Note, RulegenError, holding_notes, note
from rulegen.formats.raw import RawTable
from rulegen.formats.sources import File

BYTES = 2**22  # the least size of a batch
MOST_LINES = 1000  # how far to read ahead for a closing quote


class Batch(Protocol):
    @property
    def raw(self) -> RawTable: ...

    @property
    def spellings(self) -> object:
        """The number and date formats in which the batch's cells were read."""


B = TypeVar("B", bound=Batch)


class NeedsWhole(Exception):
    """Discard the batches and read the file whole, which also gives any error its true line."""


def in_batches(file: File, read: Callable[[File], B]) -> Iterator[B]:
    """Yield `read` of each batch, and give the file's notes once at the end."""
    if b"\0" in file.start:  # a binary format, or UTF-16
        raise NeedsWhole
    with file.opened() as stream:
        blocks = _blocks(stream)
        opening, following = next(blocks, b""), next(blocks, None)
        if following is None:
            raise NeedsWhole
        first, notes = _read_quietly(read, File.of(file.name, opening))
        if len(first.raw.names) < 2:  # with one column, a blank line may be a row
            raise NeedsWhole
        head = b"".join(opening.splitlines(keepends=True)[: first.raw.lines[0] - 1])
        yield first
        for block in chain([following], blocks):
            batch, batch_notes = _read_quietly(read, File.of(file.name, head + block))
            if _reading_choices(batch, batch_notes) != _reading_choices(first, notes):
                raise NeedsWhole
            yield batch
    for held in notes:
        note(held.message)


def _read_quietly(read: Callable[[File], B], file: File) -> tuple[B, list[Note]]:
    """Read one batch and collect its notes. An error, or a note about a row, ends batching."""
    try:
        with holding_notes() as notes:
            batch = read(file)
    except RulegenError:
        raise NeedsWhole from None
    if any(held.choice is None for held in notes):
        raise NeedsWhole
    return batch, notes


def _reading_choices(batch: Batch, notes: list[Note]) -> object:
    """Return every choice made in reading a batch. These must be equal for all batches."""
    raw, choices = batch.raw, [held.choice for held in notes]
    return raw.names, raw.delimiter, raw.quoting, raw.lines[0], batch.spellings, choices


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Yield blocks of whole rows. A short last block, too small to judge, joins the previous."""
    block = _whole_rows(stream)
    while len(following := _whole_rows(stream)) >= BYTES:
        yield block
        block = following
    yield block + following


def _whole_rows(stream: BinaryIO) -> bytes:
    """Read about BYTES, and on to the end of a line that is not inside quotes."""
    parts = [stream.read(BYTES) + stream.readline()]
    quotes = parts[0].count(b'"')
    while quotes % 2 and len(parts) < MOST_LINES:
        parts.append(stream.readline())
        quotes += parts[-1].count(b'"')
    return b"".join(parts)
