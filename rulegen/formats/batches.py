"""Read a long text file as several short ones, each with the same lines above its rows.

What a cell means can depend on the whole file, as a date's format does. So the batches count only
if all are read alike, and no row needs a note. Otherwise the caller must read the file whole.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO, Protocol, TypeVar

from rulegen.errors import Note, RulegenError, holding_notes, note
from rulegen.formats.raw import Raw
from rulegen.formats.sources import File

BYTES = 2**22  # in a batch, or a little more
MOST_LINES = 1000  # that are read on in search of a closing quote


class Batch(Protocol):
    @property
    def raw(self) -> Raw: ...

    @property
    def spellings(self) -> object:
        """How its cells were read."""


B = TypeVar("B", bound=Batch)
Notes = list[Note]


class NeedsWhole(Exception):
    """The batches so far do not count. The whole file will give any error, with its true line."""


def in_batches(file: File, read: Callable[[File], B]) -> Iterator[B]:
    if b"\0" in file.start:  # a binary format, or UTF-16
        raise NeedsWhole
    with file.opened() as stream:
        blocks = _blocks(stream)
        opening, following = next(blocks, b""), next(blocks, None)
        if following is None:
            raise NeedsWhole
        first, notes = _quietly(read, File.of(file.name, opening))
        if len(first.raw.names) < 2:  # there a blank line is a row, except at the end
            raise NeedsWhole
        head = b"".join(opening.splitlines(keepends=True)[: first.raw.lines[0] - 1])
        yield first
        for block in chain([following], blocks):
            batch, own_notes = _quietly(read, File.of(file.name, head + block))
            if _manner(batch, own_notes) != _manner(first, notes):
                raise NeedsWhole
            yield batch
    for message, _ in notes:
        note(message)


def _quietly(read: Callable[[File], B], file: File) -> tuple[B, Notes]:
    try:
        with holding_notes() as notes:
            batch = read(file)
    except RulegenError:
        raise NeedsWhole from None
    if any(choice is None for _, choice in notes):
        raise NeedsWhole
    return batch, notes


def _manner(batch: Batch, notes: Notes) -> object:
    raw, choices = batch.raw, [choice for _, choice in notes]
    return raw.names, raw.delimiter, raw.quoting, raw.lines[0], batch.spellings, choices


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    """Whole rows. A short end joins the block before it, as a few rows show little of a table."""
    block = _rows(stream)
    while len(following := _rows(stream)) >= BYTES:
        yield block
        block = following
    yield block + following


def _rows(stream: BinaryIO) -> bytes:
    parts = [stream.read(BYTES) + stream.readline()]
    quotes = parts[0].count(b'"')
    while quotes % 2 and len(parts) < MOST_LINES:
        parts.append(stream.readline())
        quotes += parts[-1].count(b'"')
    return b"".join(parts)
