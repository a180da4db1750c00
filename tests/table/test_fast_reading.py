"""The fast ways to read a table give what the careful ones give."""

import random
from contextlib import ExitStack
from itertools import cycle
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from helpers import examples
from hypothesis import given
from hypothesis import strategies as st

from rulegen.errors import RulegenError, holding_notes
from rulegen.formats import delimited, frames, grid, regular, sources
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table import distinct, plain, ranks, reading
from rulegen.table.training import training_table

ROWS = 40
# Each threshold is lowered, so that a few rows make many pieces and batches.
SMALL = [
    (grid, "HEAD", 12),
    (delimited, "OPENING_LINES", 16),
    (regular, "PIECE", 60),
    (regular, "PIECE_PER_COLUMN", 1),
    (distinct, "ROWS", 7),
    (plain, "FIRST_CELLS", 4),
    (ranks, "SORTED_ROWS", 5),
    (ranks, "FIRST_ROWS", 3),
    (ranks, "ROWS", 7),
    (ranks, "SAMPLE", 6),
]
CAREFUL = [
    (sources, "_plain_utf8", lambda data: None),
    (regular, "columns", lambda *arguments: None),
    *((module, "plain_columns", lambda *_: {}) for module in (plain, reading)),
    (ranks, "SORTED_ROWS", ROWS * 10),
    (ranks, "SAMPLE", ROWS * 10),
]
CELLS = [
    lambda pick: str(pick.randrange(-5, 30)),
    lambda pick: str(pick.randrange(300) / 100),
    lambda pick: repr(pick.random()),
    lambda pick: f"{pick.randrange(1, 9)}.{pick.randrange(100) * 10:03}",
    lambda pick: f'"{pick.randrange(1, 9)},{pick.randrange(1000):03}"',
    lambda pick: pick.choice(["", "NA", "1", "2.5"]),
    lambda pick: str(1_600_000_000 + pick.randrange(10**8)),
    lambda pick: pick.choice(["red", "grün", '"a b"', ""]),
    lambda pick: "",
]
ODD_CELLS = [
    *("007", "00", "-07", "0", "-0", "00.5", "1e3", "+5", "0x10", "inf", "nan", "NAN", "."),
    *("NA", "na", "?", "#N/A", "x5"),
    *("-", "1-2", "1/2", "5.", ".5", "1.250", "1.2.3", " 5", "5 ", "", "2024-01-31", "$5", "5%"),
    *("9007199254740993", "1" * 17, "9" * 400, "0.1234567", "٣", "\ufeff1", "Total"),
    *('"5"', ' "5"', '"5', '5"', '"a\nb"', '"a\r\nb"', '"a\tb"', "a\rb", "1\n", "\udce9"),
]
OPENINGS = ["", "", "\ufeff", "\ufeff\ufeff", "A title\n\n"]
ENDINGS = ["", "\n", "\n", "\n\n\n", "\nSource: a survey\n"]
OPTIONS = [{}] * 6 + [
    {"decimal": ","},
    {"missing": ["1"]},
    {"numeric": ["a"]},
    {"nominal": ["a"]},
    {"no_header": True},
    {"header": 2},
    {"weight": "a"},
    {"date_format": "%Y"},
]


def drawn_file(pick):
    target = pick.choice([lambda pick: pick.choice("xy"), pick.choice(CELLS[:4])])
    makers = [*pick.choices(CELLS, k=3), target]
    rows = [[make(pick) for make in makers] for _ in range(ROWS)]
    for odd in pick.sample(ODD_CELLS, pick.randrange(3)):
        pick.choice(rows)[pick.randrange(4)] = odd
    lines = map(pick.choice(",\t;").join, [["a", "b", "created", "y"], *rows])
    text = pick.choice(OPENINGS) + "\n".join(lines) + pick.choice(ENDINGS)
    return text.replace("\n", pick.choice(["\n", "\r\n"])).encode(errors="surrogateescape")


def outcome(source, options, settings):
    """Return all that reading gives: the cells, features and notes, or else the error."""
    with ExitStack() as stack, holding_notes() as notes:
        for setting in settings:
            stack.enter_context(patch.object(*setting))
        try:
            raw = sources.read(source, ReadOptions.of(options))
            table = training_table(
                raw, ColumnOptions.of(options), ReadOptions.of(options), LearnOptions.of(options)
            )
        except RulegenError as error:
            return str(error), notes
    cells = [(name, repr(column.to_pylist())) for name, column in raw.originals]
    features = [(f.column, repr(f.values.tolist()), f.codes.tolist()) for f in table.features]
    response = table.response
    targets = [part.tolist() for part in (response.labels, *response.amounts) if part is not None]
    layout = raw.lines.tolist(), raw.delimiter, raw.quoting
    return cells, layout, features, response.outcome, targets, notes


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.sweep
def test_a_file_is_read_alike_both_ways(seed):
    pick = random.Random(seed)
    for _ in range(100):
        file, options = sources.File.of("t.csv", drawn_file(pick)), pick.choice(OPTIONS)
        careful = outcome(file, options, SMALL + CAREFUL)
        assert outcome(file, options, SMALL) == careful, (file.content, options)


@pytest.mark.parametrize("odd", [None, float("nan"), float("inf"), -0.0, 1 / 3, 2**53 + 1])
def test_a_frame_is_read_alike_both_ways(odd):
    table = pa.table({"a": [*range(ROWS - 1), odd], "y": ["x", "y"] * (ROWS // 2)})
    assert outcome(table, {}, SMALL) == outcome(table, {}, SMALL + CAREFUL)


def test_a_plain_file_is_neither_decoded_whole_nor_hashed(monkeypatch):
    monkeypatch.delattr(sources, "decode")
    text = "\ufeffa,b\r\n" + '1.5,"é, or e"\r\n,x\r\n-20,x\r\n' * 200
    raw = sources.read(sources.File.of("t.csv", text.encode()), ReadOptions())
    assert raw.cells["b"].to_pylist() == ["é, or e", "x", "x"] * 200
    assert plain.plain_numbers(raw, "a").feature.cells() == [1.5, None, -20] * 200


@pytest.mark.parametrize("odd", ["007", "1e3", "+5", "0x10", "inf", "nan", " 5", "1/2", "1" * 17])
def test_one_late_cell_makes_a_column_not_plain(odd):
    raw = frames.read([{"a": cell} for cell in ["1.5"] * 300 + [odd]])
    assert plain.plain_numbers(raw, "a") is None


@examples(200)
@given(st.lists(st.integers(-40, 40).map(lambda n: n / 10) | st.floats(), min_size=1, max_size=60))
def test_ranks_lead_back_to_the_numbers(numbers):
    with patch.multiple(ranks, SORTED_ROWS=0, FIRST_ROWS=2, ROWS=3, SAMPLE=4, STEPS_PER_ROW=999):
        values, positions = ranks.ranked(np.array(numbers))
    assert values.tolist() == sorted({number for number in numbers if number == number})
    np.testing.assert_array_equal(np.append(values, np.nan)[positions], numbers)


@pytest.mark.parametrize("odd", ["7", "007"])
def test_columns_in_a_batch_are_read_as_each_is_alone(odd):
    cycles = {
        "whole": ["3", "-1", ""],
        "cents": ["0.25", "NA", "9.5"],
        "finer later": ["1.5"] * 300 + ["1.25"],
        "far apart": ["1", "1000000000"],
        "maybe thousands": ["1.250", "950"],
        "blank": [""],
        "odd": ["1"] * 300 + [odd],
    }
    rows = zip(range(1200), *map(cycle, cycles.values()))
    text = "\n".join(map(",".join, [cycles, *(row[1:] for row in rows)]))
    raw = sources.read(sources.File.of("t.csv", text.encode()), ReadOptions())
    batch = plain.plain_columns(raw, raw.names)
    marks = {"whole": "", "cents": ".", "finer later": ".", "far apart": ""}
    marks |= {"odd": ""} if odd == "7" else {}
    assert {name: numbers.proven_decimal for name, numbers in batch.items()} == marks
    for name, numbers in batch.items():
        cells = raw.cells[name].to_pylist()
        assert numbers.feature.cells() == [None if c in ("", "NA") else float(c) for c in cells]
