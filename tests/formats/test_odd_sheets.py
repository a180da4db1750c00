"""Rows that are not data, and the options that settle a file by hand."""

import io
import re
import zipfile

import openpyxl
import pytest
from helpers import cli, compiled, refused, save

HEADER = "region,amount,y\n"
BODY = "".join(f"{('north', 'south')[n // 15]},{n}000,{'AB'[9 < n < 15]}\n" for n in range(30))


def rules(content, *flags):
    return compiled(save("t", content), *flags)["rules"]


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize(
    ("above", "between", "below", "flags"),
    [
        ("", "", "Total,SUM,30\n,,\nSource: internal,,\n", ""),
        ("", "", "Итого,SUM,\n\nSource: internal\n", ""),
        ("", "", ",SUM,all\n", ""),
        ("", "", "Total,SUM,\nAverage,14500,\n", ""),
        ("", "", "--------\nProvisional\nPrinted 2024-04-26\n", ""),
        ("", "string,float64,category\n,,class\n", "", "--rows 4:"),
        ('a,b,c\n"stray;;;\n', "", "", "--header 3"),
        ("a,b,c\n", "-,-,-\n", 'Mean,"14500\n', "--header 2 --rows 4:LAST"),
    ],
)
def test_the_same_rules(above, between, below, flags, times):
    below = below.replace("SUM", str(435_000 * times))
    flags = flags.replace("LAST", str(3 + 30 * times)).split()
    assert rules(above + HEADER + between + BODY * times + below, *flags) == rules(
        HEADER + BODY * times
    )


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (HEADER + "text,int,text\n" + BODY, "", "line 2: this looks like a row of types"),
        ("name,x,y\nAnn,1,A\nBob,9,B\nCy\n", "", "line 4: 1 cell"),
        (HEADER + BODY + "south\n", "", "--rows FIRST:LAST"),
        (HEADER + "Where do you live?,Q2,Did you buy?\n{1},{2},{3}\n" + BODY, "", "--rows 4:"),
        (HEADER + BODY, "--rows 9:2", "--rows needs FIRST:LAST"),
        (HEADER + BODY, "--rows 900:", "no rows"),
        (HEADER + BODY, "--header 900", "line 900 is empty"),
        (HEADER + BODY, "--header 1 --no-header", "does not go with --no-header"),
        (HEADER + BODY, "--ignore paid_*", "no column 'paid_*'"),
        ("a,a,y\n1,2,A\n", "--target a", "duplicate column name 'a'"),
        (b"<stata_dta><header>", "", "a Stata file"),
        (b"$FL2@(#) SPSS DATA FILE", "", "an SPSS file"),
        (bytes(12) + b"\xc2\xea\x81\x60", "", "a SAS file"),
    ],
)
def test_refusals_name_the_cause(content, flags, message):
    assert message in refused("compile", save("t", content), *flags.split())


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("n,x,n,y\n1,2,3,A\n", "", "Left out 'n': several columns have this"),
        (HEADER + BODY + "Subtotal,9,\n" + BODY, "", "line 32: this looks like a row of totals"),
        ("2022-09-20,a,b,no\n2022-11-04,c,d,yes\n", "", "--no-header"),
        ("at,y\n" + "".join(f"9:{n},A\n" for n in range(10, 40)), "", "holds times of day"),
        (HEADER + BODY, "--missing n/k", "--missing 'n/k' matches no cell of t"),
        (HEADER + BODY, "--missing amount=north", "'north' matches no cell of 'amount'"),
    ],
)
def test_notes(content, flags, message):
    assert message in cli("compile", save("t", content), *flags.split()).err


def test_a_marker_for_one_column():
    done = cli("compile", save("t", "a,b,y\n0,0,A\n1,1,B\n"), "--missing", "b=0.0", "-o", "r.json")
    assert "matches no" not in done.err
    assert [c.get("missing") for c in compiled("r.json")["columns"]] == [None, ["0.0"]]
    assert compiled("t", "--missing", "c=0")["columns"][0]["missing"] == ["c=0"]


def test_wildcards_and_repeated_names():
    saved = compiled(save("t", "paid_a,Paid B,n,x,n,y\n1,2,3,4,5,A\n"), "--ignore", "paid_*")
    assert [column["name"] for column in saved["columns"]] == ["x"]


def test_an_infinite_value_puts_no_threshold_near_infinity():
    found = rules("x,y\n1,A\n2,A\ninf,B\n-inf,C\n", "--algorithm", "id3")
    assert {test.get("up_to") for rule in found for test in rule["when"]} == {0.5, 2, None}


def workbook(change):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for line in (HEADER + BODY).splitlines():
        book.active.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
    change(book.active)
    book.save(out)
    return out.getvalue()


def test_merged_cells_hold_their_value_in_each_row():
    merged = workbook(lambda sheet: [sheet.merge_cells(cells) for cells in ("A2:A16", "A17:A31")])
    assert rules(merged, "--only", "region", "--algorithm", "id3") == rules(
        HEADER + BODY, "--only", "region", "--algorithm", "id3"
    )
    two_rows = workbook(lambda sheet: sheet.merge_cells("A1:A2"))
    assert "--rows 3:" in refused("compile", save("t", two_rows))
    assert sum(rule["rows"] for rule in rules(two_rows, "--rows", "3:")) == 29


@pytest.mark.parametrize("dimension", [True, False])
def test_a_stray_cell_in_a_far_corner_is_refused(dimension):
    out = io.BytesIO()
    data = workbook(lambda sheet: sheet.__setitem__("AW1000000", 1))
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out, "w") as new:
        for part in old.namelist():
            text = old.read(part)
            new.writestr(part, text if dimension else re.sub(b"<dimension[^>]*>", b"", text))
    assert "reaches AW1000000" in refused("compile", save("t", out.getvalue()))


def test_a_last_row_that_is_no_sum_is_data_whatever_it_is_called():
    assert sum(rule["rows"] for rule in rules(HEADER + BODY + "Total,7000,A\n")) == 31
    assert sum(rule["rows"] for rule in rules("a,n,y\nnut,1,n\nbolt,2,n\ncog,3,n\nkit,6,y\n")) == 4


@pytest.mark.parametrize("sign", "$£₹")
def test_a_currency_sign_settles_the_comma_whatever_the_delimiter(sign):
    [low, _] = rules("x;y\n" + f"{sign}14,000;A\n{sign}16,000;B\n" * 5)
    assert low["when"][0]["up_to"] == 15000


def test_a_spreadsheets_numbers_for_days_get_a_note():
    table = save("t", "day,y\n" + "".join(f"{45000 + 7 * n},{'AB'[n > 14]}\n" for n in range(30)))
    assert "may be a spreadsheet's days" in cli("compile", table).err
