"""The account of what was read, used and left out."""

import subprocess
import sys

import pytest
from helpers import cli, save

import rulegen
from rulegen.errors import holding_notes
from rulegen.table.account import ColumnWarning, accounting_for, report_evidence
from rulegen.table.column_status import Reason, record_status


def table(**columns):
    """Save 60 rows with a useful column, a target, and a function of the row for each other one."""
    columns |= {"x": lambda row: row % 10, "y": lambda row: "AB"[row % 10 > 4 and row % 7 > 1]}
    rows = [[cell(row) for cell in columns.values()] for row in range(60)]
    return save("t.csv", [list(columns), *rows])


def notes_of(path, **options):
    with holding_notes() as notes:
        rulegen.learn(path, no_estimate=True, **options)
    return [note.message for note in notes]


def test_a_clean_table_needs_no_account():
    assert notes_of(table(z=lambda row: row % 3), ignore="z") == []


def test_each_column_and_each_piece_of_advice_comes_once():
    path = table(a=lambda row: f"a{row}", b=lambda row: f"b{row}", flat=lambda row: 1)
    [account] = notes_of(path)
    assert account.splitlines() == [
        "Read 60 rows and 5 columns from t.csv. Learning 'y' from 1 column.",
        "  Left out 'a', 'b': each looks like an ID (60 values in 60 rows).",
        "  Left out 'flat': it has the same value in every row.",
        "  To learn from a column's values as categories, use nominal=.",
    ]


def test_a_wide_table_has_a_short_account_and_counts_every_column():
    ids = {f"id{n}": lambda row, n=n: f"k{row % (35 + n % 25)}" for n in range(100)}
    zeros = {f"zip{n}": lambda row: f"0{row % 12}" for n in range(100)}
    account, warning = notes_of(table(**ids, **zeros))[:2]
    assert len(account.splitlines()) == 7 and "and 78 more" in account
    assert warning.startswith("Warning: t.csv, line 2: '00' has a leading zero, so 'zip0'")
    assert "and 90 more" in warning and warning.count("numeric=") == 1


def test_warnings_are_given_when_an_error_follows():
    path = table(zip=lambda row: f"0{row % 12}", amount=lambda row: "oops" if row == 9 else row / 7)
    warning, error = cli("compile", path, status=2).err.splitlines()
    assert warning.startswith("Warning: t.csv, line 2") and "line 11: 'oops'" in error


@pytest.mark.parametrize("cell", [lambda row: row / 7, lambda row: f"2024-01-{row % 28 + 1:02}"])
def test_a_repeated_header_is_named_as_the_cause(cell):
    path = table(acct=lambda row: "acct" if row == 30 else cell(row))
    with pytest.raises(rulegen.RulegenError, match="line 32: the header is repeated here"):
        rulegen.learn(path)


def test_no_sentence_shows_twice_where_notes_and_listing_meet():
    rows = [[row % 7, "AB"[row % 2]] for row in range(200)]
    command = [sys.executable, "-m", "rulegen", "compile", save("t.csv", [["x", "y"], *rows])]
    shown = subprocess.run(
        [*command, "--holdout", "25%"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout
    for sentence in ("1 rule for y", "do not clearly beat", "Holdout:", "where one class is more"):
        assert shown.count(sentence) == 1, sentence


def test_text_among_the_numbers_of_the_target_is_pointed_out():
    with holding_notes() as notes, accounting_for("t.csv", ["x", "y"]):
        record_status("y", Reason.TARGET)
        report_evidence(ColumnWarning("y", "text among ID numbers", "'y' mixes numbers.", ""))
    assert [note.message for note in notes] == ["Warning: 'y' mixes numbers."]
