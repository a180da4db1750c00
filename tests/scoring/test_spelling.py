"""A row's answer depends on its values and the rule file alone."""

import csv
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import cli, compiled, examples, in_node, module, save
from hypothesis import given
from hypothesis import strategies as st

import rulegen

SWAPPED = str.maketrans(",.", ".,")


def day(pattern):
    return lambda n: (date(2024, 1, 1) + timedelta(n % 366)).strftime(pattern)


SPELLINGS = {
    "day first": day("%d/%m/%Y"),
    "month first": day("%m/%d/%Y"),
    "short years": day("%d.%m.%y"),
    "statistics": day("%d%b%Y"),
    "months": day("%b %Y"),
    "thousands": lambda n: f"{n:,}" if n % 2 else f"{n:,}.5",
    "decimal comma": lambda n: f"{n / 1000:.3f}".translate(SWAPPED).removesuffix("0"),
    "both, swapped": lambda n: (f"{n:,}" if n % 2 else f"{n:,}.5").translate(SWAPPED),
    "three decimals": lambda n: f"{n / 1000:g}",
}


def learned(spell):
    rows = [["x", "y"], *([spell(n), n % 366 // 50] for n in range(1, 3000, 7))]
    return rulegen.learn(save("train.csv", rows), algorithm="id3", max_depth=5)


@pytest.mark.parametrize("how", SPELLINGS)
def test_rows_score_the_same_alone_in_any_batch_and_in_generated_code(how, caplog):
    model, seen = learned(SPELLINGS[how]), {}
    python = module(model.emit("python"))
    caplog.clear()

    @examples(25)
    @given(st.lists(st.integers(1, 3000).map(SPELLINGS[how]), min_size=1, max_size=4))
    def check(cells):
        batch = model.explain(save("new.csv", [["x", "z"], *([cell, "k"] for cell in cells)]))
        for cell, rule in zip(cells, batch, strict=True):
            assert rule.id == python.explain({"x": cell}).id == model.explain([{"x": cell}])[0].id
            seen[cell] = rule.id

    check()
    assert "not in the format" not in caplog.text
    [found] = in_node([model.emit("javascript")], [[{"x": cell} for cell in seen]])
    assert [rule for rule, _ in found] == list(seen.values())


@pytest.mark.parametrize(
    ("how", "cells", "plain", "flag"),
    [
        ("day first", ["01/12/2024", "01/13/2024"], "2024-01-12", "--date-format=%m/%d/%Y"),
        ("thousands", ["1,500", "1,50"], "1.5", "--decimal=,"),
    ],
)
def test_another_spelling_is_scored_with_a_note(how, cells, plain, flag):
    model = learned(SPELLINGS[how])
    model.save("rules.json")
    done = cli("predict", "rules.json", save("new.csv", [["x"], *([cell] for cell in cells)]))
    assert done.out.splitlines()[1].endswith(model.explain([{"x": plain}])[0].id)
    assert f"line 3: '{cells[1]}' is not in the format of the training data" in done.err
    assert flag.partition("=")[0] in done.err
    told = cli("predict", "rules.json", "new.csv", flag)
    assert (told.out, "not in the format" in told.err) == (done.out, False)
    assert "DIFFERS" in cli("verify", "rules.json", "--data", "new.csv", status=1).out


def test_another_columns_decimal_mark_does_not_overrule_the_saved_one(caplog):
    rows = [{"a": a, "b": b, "y": a > 1000 and b > 1} for a in (1.5, 1500) for b in (0.5, 2.5)]
    rows = [row | {"a": f"{row['a']:,}", "b": str(row["b"])} for row in rows * 5]
    assert rulegen.learn(rows).predict([{"a": "1,500", "b": "2,5"}]) == [True]
    assert "'1,500' is read as in training" in caplog.text


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("1,A\n2,B\n", {"no_header": True}),
        ("x;y\n1.250;A\n2.125;B\n", {"decimal": "."}),
        ("x:y\n1:A\n2:B\n", {"delimiter": ":"}),
        ("a,b\nx,y\n1,A\n2,B\n3,C\n", {"header": 2, "rows": "3:4"}),
    ],
)
def test_a_model_predicts_its_own_file(text, reading):
    model = rulegen.learn(save("t.csv", text), algorithm="id3", **reading)
    assert model.predict("t.csv") == ["A", "B"]
    model.save("rules.json")
    assert rulegen.load("rules.json").evaluate("t.csv", **reading).figures["accuracy"] == 1
    if reading.keys() & {"no_header", "decimal"}:
        assert rulegen.load("rules.json").evaluate("t.csv").figures["rows"] == 2
        assert len(cli("predict", "rules.json", "t.csv").out.splitlines()) == 3


def test_rules_without_a_header_take_a_file_that_has_one():
    model = rulegen.learn(save("t.csv", "1,A\n2,B\n"), algorithm="id3", no_header=True)
    assert model.predict(save("new.csv", "column1,other\n2,k\n")) == ["B"]


@pytest.mark.parametrize(
    ("how", "change"),
    [("day first", {"date_format": "%m/%d/%Y"}), ("decimal comma", {"decimal": "."})],
)
def test_diff_sees_a_spelling(how, change):
    saved = json.loads(learned(SPELLINGS[how]).emit("json"))
    save("old.json", saved)
    saved["columns"][0] |= change
    done = cli("diff", "old.json", save("new.json", saved), status=1)
    assert f"is now {next(iter(change.values()))!r}" in done.out
    assert "edited" not in done.err


def scored(data):
    rulegen.learn([{"x": "a", "y": "A"}, {"x": "b", "y": "B"}] * 5).save("rules.json")
    done = cli("predict", "rules.json", data, "-o", "out.csv")
    with open("out.csv", newline="") as file:
        return [row[:-3] for row in csv.reader(file)], done.err


def test_predict_copies_typed_cells():
    cells = {
        "x": ["a"],
        "price": [Decimal("12345678901234567890.10")],
        "at": [datetime(2024, 1, 2, 3, 4, 5)],
        "utc": [datetime(2024, 1, 2, 3, 4, 5, 600, UTC)],
        "single": pa.array([0.3], pa.float32()),
    }
    pyarrow.parquet.write_table(pa.table(cells), "t.parquet")
    assert scored("t.parquet")[0][1] == [
        *("a", "12345678901234567890.10", "2024-01-02 03:04:05"),
        *("2024-01-02 03:04:05.000600Z", "0.3"),
    ]


def test_predict_copies_text_cells():
    rows = [["n", "x", "n"], ["one\r\ntwo\rthree\nfour", " a", "  7 "], ["\r\n", "b", ""]]
    assert scored(save("t.csv", rows))[0] == rows


@pytest.mark.parametrize("times", [1, 200])
def test_with_one_column_a_blank_line_is_a_row(times):
    rows, said = scored(save("t.csv", "x\n" + "a\n\nb\n" * times + "\n"))
    assert rows == [["x"], *[["a"], [""], ["b"]] * times]
    assert "line 3: read" in said


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(["0.0", "1.0", "2.0"], "1"), (["1", "2.5"], "1.0"), (["1", "2.5", "3"], "1.0")],
)
def test_a_positive_number_is_the_same_however_it_is_written(labels, positive, duckdb):
    data = save("t.csv", [["x", "y"], *([f"v{label}", label] for label in labels * 20)])
    save("rules.json", compiled(data, "--positive", positive))
    cli("evaluate", "rules.json", data, "--min-accuracy", 1, "--min-recall", f"{positive}=1")
    cli("evaluate", "rules.json", "duckdb://", "--table", data, "--min-accuracy", 1)
