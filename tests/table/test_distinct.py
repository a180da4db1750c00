from unittest.mock import patch

import pyarrow as pa
from helpers import examples
from hypothesis import given
from hypothesis import strategies as st

from rulegen.formats.frames import of_columns
from rulegen.model.columns.column import NUMBER
from rulegen.table.cells import DistinctCells
from rulegen.table.distinct import distinct_cells

CHUNKS = st.lists(st.lists(st.text("a0\0 éÿ😀", max_size=4), max_size=6), min_size=1, max_size=3)


@examples(200)
@given(CHUNKS, st.integers(0, 2), st.sampled_from([1, 4, 100]))
def test_distinct_cells_come_back_whole_and_in_order(chunks, skipped, batch_rows):
    column = pa.chunked_array(chunks, pa.string())[skipped:]
    with patch("rulegen.table.distinct.ROWS", batch_rows):
        distinct, index = distinct_cells(column)
    assert distinct.to_pylist() == list(dict.fromkeys(column.to_pylist()))
    assert distinct.take(index).to_pylist() == column.to_pylist()


@examples(200)
@given(st.text("01.-", min_size=1, max_size=6))
def test_the_quick_way_to_numbers_takes_what_the_pattern_takes(text):
    found = DistinctCells.of(of_columns("t", {"x": [text, ""]}), "x").bare_numbers
    expected = [float(text)] if NUMBER.fullmatch(text) else None
    assert (found if found is None else found.tolist()) == expected
