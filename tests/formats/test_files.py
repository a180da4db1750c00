"""A table gives the same rules however it was saved, or a message that names the cause."""

import csv
import gzip
import io
import random
import re
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import WEATHER, cli, compiled, in_node, module, read_rows, refused, save
from tables import customers

import rulegen
from rulegen.model import limits

TABLE = [[str(cell).replace("max", "größer") for cell in row] for row in customers(260)]


def text(table=TABLE, delimiter=",", end="\n", **how):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator=end, **how).writerows(table)
    return out.getvalue()


def changed(column, change):
    j = TABLE[0].index(column)
    return [TABLE[0], *([*r[:j], r[j] and change(r[j]), *r[j + 1 :]] for r in TABLE[1:])]


def rules(name, *flags):
    saved = compiled(name, "--algorithm", "id3", "--max-depth", 4, *flags)
    return saved["rules"], saved["fallbacks"]


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
    book.save(out)
    return out.getvalue()


def spelt(pattern):
    return changed("signup", lambda day: date.fromisoformat(day).strftime(pattern))


CELLS = {
    "decimal comma": changed("charges", lambda x: x.replace(".", ",")),
    "dollars": changed("charges", lambda x: f"${float(x):,.2f}"),
    "euros": changed(
        "charges", lambda x: f"{float(x):,.2f} €".translate(str.maketrans(",.", ".,"))
    ),
    "percent": changed("charges", lambda x: f"{x}%"),
    "day first": spelt("%d/%m/%Y"),
    "month first, with time": spelt("%m/%d/%y 9:30 PM"),
    "month names": spelt("%d %b %Y"),
    "timestamps": spelt("%Y-%m-%dT23:59:00+02:00"),
    "booleans": changed("active", str.upper),
    "spreadsheet errors": [
        [c or ("#N/A" if j == 2 else "?") for j, c in enumerate(r)] for r in TABLE
    ],
    "decomposed accents": changed("plan", lambda x: x.replace("ö", "o\u0308")),
}
SAVED = {
    **{name: text(table, ";") for name, table in CELLS.items()},
    **{f"delimiter {d!r}": text(delimiter=d) for d in "\t;|"},
    **{f"line end {e!r}": text(end=e) for e in ("\r\n", "\r")},
    **{code: text().encode(code) for code in ("utf-8-sig", "utf-16", "cp1252")},
    "spaces": text([[cell or "?" for cell in row] for row in TABLE], " "),
    "quoted": text(quoting=csv.QUOTE_ALL),
    "quoted tabs": text(delimiter="\t", quoting=csv.QUOTE_ALL),
    "gzip": gzip.compress(text().encode()),
    "no last line end": text().rstrip("\n"),
    "blank rows": text([*TABLE[:9], [], [""] * 7, *TABLE[9:], []]),
    "trailing separators": text([[*row, ""] for row in TABLE]),
    "title": text([["Customers, March"], [], *TABLE]),
    "padded title": text([["Customers", *[""] * 6], *TABLE]),
    "padded": text([[f" {cell}  " for cell in row] for row in TABLE]),
    "xlsx": workbook(
        notes=[["See next sheet"]],
        data=[["Title"], [], *[[{"max": "größer"}.get(c, c) for c in r] for r in customers(260)]],
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_the_same_rules_however_it_was_saved(how):
    assert rules(save("saved", SAVED[how])) == rules(save("clean.csv", text()))


@pytest.mark.parametrize("how", CELLS)
def test_generated_code_reads_the_cells_as_the_learner_did(how):
    model = rulegen.learn(save("t.csv", CELLS[how]), algorithm="id3")
    rows, python = read_rows("t.csv"), module(model.emit("python"))
    ids = [python.explain(row).id for row in rows]
    assert [ids.count(rule.id) for rule in model.rules] == [rule.rows for rule in model.rules]
    assert [rule for rule, _ in in_node([model.emit("javascript")], [rows])[0]] == ids
    assert [rule.id for rule in model.explain(save("clean.csv", text()))] == ids


def test_stdin_chinese_and_overrides():
    loans = (WEATHER.parents[1] / "loans/loans.tsv").read_text(encoding="utf-8")
    wanted = cli("compile", "-", "--target", 1, stdin=loans.encode()).out
    guessed = cli("compile", save("gb.tsv", loans.encode("gb18030")), "--target", "類型")
    assert (guessed.out, "read as" in guessed.err) == (wanted, True)
    odd = save("odd.txt", loans.replace("\t", ":").encode("big5"))
    stated = cli("compile", odd, "--target", 1, "--encoding", "big5", "--delimiter", ":").out
    assert stated == wanted.replace("'類型'\n", "'類型' --delimiter : --encoding big5\n")


def test_parquet_keeps_its_types():
    pyarrow.parquet.write_table(
        pa.table({"code": ["1", "2", "3"] * 4, "n": [1.5, 2, None] * 4, "y": [0, 1, 1] * 4}),
        "t.parquet",
    )
    saved = compiled("t.parquet")
    assert ([c["kind"] for c in saved["columns"]], saved["classes"]) == (
        ["nominal", "numeric"],
        [0, 1],
    )


def test_sheets():
    book = save(
        "t.xlsx", workbook(one=[["a", "y"], *[[1, "A"]] * 3], two=[["b", "z"], *[[1, "B"]] * 3])
    )
    assert "--sheet picks another" in cli("compile", book).err
    assert (
        compiled(book, "--sheet", "Two")["target"] == compiled(book, "--sheet", 2)["target"] == "z"
    )
    assert "Closest match: 'two'" in refused("compile", book, "--sheet", "twoo")


def test_arff():
    head = """% a comment
        @RELATION 'my table'
        @attribute 'the size' { 1 , 2, 'it\\'s, big' } % declared values stay nominal
        @attribute n REAL
        @attribute flag {TRUE, FALSE}
        @attribute y {no, yes}
        @data
    """
    rows = "1, 0, TRUE, no\n{0 2, 1 4.5, 3 yes}\n% between\n'it\\'s, big',?,FALSE,yes\n{}\n"
    clean = 'the size,n,flag,y\n1,0,TRUE,no\n2,4.5,TRUE,yes\n"it\'s, big",,FALSE,yes\n1,0,TRUE,no\n'
    assert (
        cli(
            "predict",
            *[
                save("r.json", compiled(save("t.csv", clean), "--algorithm", "id3")),
                save("t.arff", head + rows),
            ],
        ).out.replace("?", "")
        == cli("predict", "r.json", "t.csv").out
    )
    assert compiled("t.arff")["columns"] == compiled("t.csv")["columns"]
    assert "line 8: '3' is not a declared value" in refused(
        "compile", save("bad.arff", head + "3,0,TRUE,no")
    )


def test_stray_quotes_in_tsv_lose_no_row():
    rows = ['"pipe\tA', *["plain\tB"] * 300, '6"\tA']
    saved = compiled(save("t.tsv", "\n".join(["c\ty", *rows])), "--algorithm", "id3")
    assert {rule["when"][0]["in"][0]: rule["rows"] for rule in saved["rules"]} == {
        '"pipe': 1,
        '6"': 1,
        "plain": 300,
    }


def test_names_match_in_another_case():
    cli("compile", WEATHER, "--target", "PLAY", "--ignore", "Temperature", "-o", "rules.json")
    assert cli(
        "predict", "rules.json", save("t.csv", "OUTLOOK,Humidity,windy\nsunny,high,TRUE\n")
    ).out.endswith(",no,1.0000,R4\n")
    assert "Closest match: 'outlook'" in refused("compile", WEATHER, "--target", "outlok")


NUMBERS = "".join(f"{n * 1.5},{'AB'[n % 2]}\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,y\n1,2,A\n1,B\n1,2,A\n", "line 3: 2 cells"),
        ("a,y\n" + "1,A\n" * 500 + "1,2,B\n", "line 502: 3 cells"),
        ('a,y\n1,A\n"2,B\n3,A\n', "line 3: a quote opens"),
        ("a,y\n" + "1,A\n" * 500 + '2,"B\n3,A\n', "line 502: a quote opens"),
        ("y,a,a\n1,2,A\n", "duplicate column name 'a'"),
        ("a,y\n", "a header but no rows"),
        ("", "is empty"),
        ("y\nA\nB\n", "--delimiter"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "binary file"),
        (gzip.compress(b"a,y\n1,A\n")[:-6], "damaged gzip"),
        (b"PK\x03\x04 cut short", "cannot be opened as a workbook"),
        ("x,y\n" + NUMBERS + "approx 30,A\n", "line 32: 'approx 30' is not a number"),
        ("x,y\nkg,class\n" + NUMBERS, "Remove a row of units"),
        ('x,y\n"1,234",A\n"2,500",B\n', "--decimal"),
        ("d,y\n01/02/2024,A\n03/04/2024,B\n", "--date-format '%d/%m/%Y' or '%m/%d/%Y'"),
        ("d,y\n2024-01-31,A\n2024-02-01,A\n2024-02-31,B\n", "line 4: '2024-02-31' is not a date"),
        ("x;y\n1.250;A\n2.125;B\n", "--decimal"),
        ("x\ty\n950\tA\n1.000\tB\n", "--decimal"),
        ("x,y\n" + NUMBERS + "(5.00),A\n-4,B\n", "minus sign"),
        ("x,y\n" + NUMBERS.replace(",", "%,") + "0.5,A\n", "'0.5' has no %"),
        (b"SQLite format 3\0", "sqlite:///input"),
        ("a,y\n1,\n2,?\n", "has no values"),
        ("," * limits.COLUMNS + "y\n", "over the limit of 20,000"),
        ("a,y\n" + "x" * (limits.CELL_CHARACTERS + 1) + ",A\n", "line 2: a cell is over the limit"),
        ("a,y\n" + "".join(f"1,c{n}\n" for n in range(1001)), "1,001 classes, over the limit"),
        ('{"format": "rulegen", "version": 1, "rul', "line 1, column"),
        ('{"format": "rulegen", "version": 5}', "format version 5, but this rulegen reads up to 4"),
        ('{"a": ' + "[" * 100_000, "nest past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_bad_input_gets_one_message_that_says_where(content, message):
    assert message in refused("compile", save("input", content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("c,y\nsunny,A\nsunny,A\nSunny,B\n", "line 4: 'Sunny' and 'sunny'"),
        ("c,y\nEU,A\nNA,B\n", "--missing 'NA'"),
        (NUMBERS, "--no-header"),
        ("born,y\n15/03/40,A\n16/03/99,B\n", "1969 to 2068"),
        ("code,y\n1234567890123456781,A\n1234567890123456782,B\n", "more digits"),
        ("c,y\na,A\nb,\nb,B\n", "line 3: 'y' is blank in 1 row"),
        ("c,y\n" + "".join(f"a,{n * 1.1}\n" for n in range(30)), "learned as a quantity"),
        ("c,y\n" + "".join(f"a,id{n}\n" for n in range(30)), "like an ID"),
    ],
)
def test_what_is_probably_not_meant_gets_a_note(content, message):
    assert message in cli("compile", save("t.csv", content)).err


def test_percentages_without_their_sign_get_a_note():
    cli("compile", save("t.csv", CELLS["percent"]), "-o", "rules.json")
    assert "has no % signs" in cli("predict", "rules.json", save("t.xlsx", SAVED["xlsx"])).err


def test_kinds():
    rows = [
        ["doors", "zip", "flag", "yn", "bit", "day", "y"],
        *[
            ["2", "01234", "true", "yes", "0", "1/2/2024", "A"],
            ["4", "20500", "FALSE", "no", "1", "3/4/2024", "B"],
            ["5more", "90210", "NA", "", "NA", "", "A"],
        ]
        * 4,
    ]
    saved = compiled(save("t.csv", rows), "--date-format", "%d/%m/%Y")
    assert [c["kind"] for c in saved["columns"]] == [
        "nominal",
        "nominal",
        "boolean",
        "nominal",
        "numeric",
        "date",
    ]
    assert compiled(save("n.csv", NUMBERS), "--no-header")["target"] == "column2"


def test_inspect():
    table = [["id", *TABLE[0]], *([f"c{n}", *row] for n, row in enumerate(TABLE[1:]))]
    lines = cli("inspect", save("t.csv", table), "--ignore", "calls").out.splitlines()
    said = {
        cells[1]: " ".join(cells[2:])
        for line in lines
        if (cells := line.split())[1:] and cells[0].isdigit()
    }
    assert re.match("nominal 260 0 .* left out: looks like an ID", said["id"])
    assert said["charges"].split()[:3:2] == ["numeric", str(sum(not row[2] for row in TABLE))]
    assert (said["calls"], "target" in said["churn"]) == ("left out: --ignore", True)
    assert (
        "cannot be read"
        in cli("inspect", save("bad.csv", "x,y\n" + NUMBERS + "lots,A\n"), status=2).out
    )


def mutated(data, pick):
    for _ in range(pick.randint(1, 3)):
        at = pick.randrange(len(data) + 1)
        insert = pick.choice(
            [
                b"",
                b'"',
                b",",
                b"\t",
                b"\n",
                b"\r",
                b"\0",
                b"\xff",
                b"{",
                b"]",
                b"-",
                b"9",
                b"e999",
                b"null",
                b" ",
            ]
        )
        data = data[:at] + insert + data[at + pick.choice([0, 0, 1, 1, 5, 40]) :]
    return data


@pytest.mark.parametrize(("delimiter", "rows"), [(",", 20), ("\t", 20), (",", 260), ("\t", 260)])
@pytest.mark.sweep
def test_a_damaged_table_gives_no_traceback_and_loses_no_row_unannounced(delimiter, rows):
    pick = random.Random(0)
    table = [[row[0], row[1], row[2], row[6]] for row in TABLE[: rows + 1]]
    for _ in range(60):
        data = mutated(text(table, delimiter).encode(), pick)
        done = cli("compile", save("t", data), "--max-depth", 1, status=None)
        assert done.status in (0, 2)
        if done.status == 0 and not re.search("left out|skipped|quotes join", done.err):
            lines = [line for line in re.split(rb"[\r\n]", data) if line.strip(b" ")]
            assert f"on {len(lines) - 1} training rows" in done.err


def test_a_damaged_rule_file_gives_no_traceback():
    pick, whole = (
        random.Random(0),
        cli("compile", save("t.csv", text()), "--max-rules", 6, "--to", "json").out,
    )
    parts = re.split(r'("(?:[^"\\]|\\.)*"|[\d.]+|true|false)', whole)
    statuses = set()
    for turn in range(300):
        swapped = list(parts)
        swapped[pick.randrange(1, len(parts), 2)] = pick.choice(
            [*parts[1::2][:60], "[]", "{}", "null", "-1", '""']
        )
        data = "".join(swapped).encode() if turn % 3 else mutated(whole.encode(), pick)
        target = pick.choice(["text", "sql", "javascript", "html", "csv", "dot", "json"])
        statuses.add(cli("compile", save("r.json", data), "--to", target, status=None).status)
    assert statuses == {0, 2}
