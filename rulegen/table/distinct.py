"""The distinct cells of a column, in order of first use, and which of them each row holds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.formats.raw import Array

# Text of up to eight bytes is hashed several times faster as one number. The rest of the number is
# filled with a byte that UTF-8 never has.
WORD, FILLER = 8, 0xFF
FILLING = np.array([2**64 - 256**length for length in range(WORD + 1)], dtype="<u8")
ROWS = 50_000  # handled at a time, so that they stay in the processor's cache


def distinct_cells(column: Any) -> tuple[Any, Array]:
    """Return the distinct cells, and each row's position among them."""
    if not len(column):
        return pa.array([], column.type), np.zeros(0, int)
    words = None
    if len(column) > ROWS:
        words = _as_words(column)
    else:  # packing would cost more than it saves
        column = pa.chunked_array(batches_of(column))
    encoded = pc.dictionary_encode(column if words is None else words, null_encoding="encode")
    distinct = encoded.chunks[-1].dictionary
    parts = [chunk.indices.to_numpy() for chunk in encoded.chunks]
    index = np.concatenate(parts, dtype=np.min_scalar_type(len(distinct)), casting="unsafe")
    return distinct if words is None else _as_text(distinct.to_numpy()), index


def _as_words(column: Any) -> Any:
    """Pack each cell into a 64-bit word. Return None unless every cell is short enough text."""
    if column.type != pa.string() or column.null_count:
        return None
    chunks = []
    for offsets, data in map(bytes_of, batches_of(column)):
        if (lengths := np.diff(offsets)).max() > WORD:
            return None
        padded = np.concatenate([data, np.zeros(WORD, np.uint8)])
        from_each_byte = np.ndarray(len(data) + 1, "<u8", padded, strides=1)
        chunks.append(from_each_byte.take(offsets[:-1]) | FILLING.take(lengths))
    return pa.chunked_array(chunks)


def _as_text(words: Array) -> Any:
    """Unpack the words of `_as_words` into an Arrow array of text."""
    letters = words.astype("<u8").view(np.uint8)
    kept = letters != FILLER
    offsets = np.append(0, np.cumsum(np.bitwise_count(kept.view(np.uint64)))).astype(np.int32)
    buffers = pa.py_buffer(offsets), pa.py_buffer(letters[kept])
    return pa.StringArray.from_buffers(len(words), *buffers)


def batches_of(column: Any) -> Iterator[Any]:
    """Yield a chunked column as arrays of ROWS cells."""
    for start in range(0, len(column), ROWS):
        yield pa.concat_arrays(column[start : start + ROWS].chunks)


def bytes_of(texts: Any) -> tuple[Array, Array]:
    """Return the offsets of an Arrow text array, rebased to 0, and the bytes that they index."""
    _, starts, data = texts.buffers()
    offsets = np.frombuffer(starts, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return offsets - offsets[0], np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
