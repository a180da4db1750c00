"""`predict` on a long file gives what it gives on the file read whole."""

import gzip
from pathlib import Path

import pytest
from helpers import cli, refused, save
from tables import customers, customers_file

from rulegen.formats import batches, regular, sources


def lines(rows):
    return Path(save("rows.csv", rows)).read_bytes().splitlines(keepends=True)


def changed(column, spell, start=1):
    rows = customers(900, seed=1)
    for row in rows[start:]:
        row[column] = spell(row[column])
    return b"".join(lines(rows))


def with_notes(note):
    return b"".join(lines([[*row, note] for row in customers(900, seed=1)]))


# Each file, and whether its batches are alike.
FILES = {
    "plain": (lambda: changed(0, str), True),
    "new values": (lambda: changed(0, str.upper, 700), True),
    "a title": (lambda: b"Export of March\r\n\r\n" + changed(0, str), True),
    "line breaks in cells": (lambda: with_notes('two\nlines, "quoted"'), True),
    "packed": (lambda: gzip.compress(changed(0, str)), True),
    "a row of totals": (lambda: changed(0, str) + b"Total,,5000,,,70,\r\n", True),
    "an accent at the end": (
        lambda: changed(6, lambda _: "é", 880).decode().encode("cp1252"),
        False,
    ),
    "blank rows": (lambda: changed(0, str).replace(b"\nmax,Yes,", b"\n,,,,,,\nmax,Yes,"), True),
    "notes below": (lambda: changed(0, str) + b"Provisional figures\r\n", False),
    "another date format": (lambda: changed(3, lambda day: f"{day:%m/%d/%Y}"), False),
    "decimal commas": (lambda: changed(2, lambda x: str(x).replace(".", ",")), False),
    "a late quote after a space": (
        lambda: changed(6, lambda _: "@", 880).replace(b",", b", ").replace(b"@", b'"a, b"'),
        False,
    ),
    "UTF-16": (lambda: changed(0, str).decode().encode("utf-16"), False),
}


@pytest.fixture
def sizes(monkeypatch):
    """The sizes of the files and batches that were read."""
    cli("compile", customers_file(), "-o", "rules.json")
    found, read_file = [], sources._read_file

    def measured(file, reading):
        found.append(len(file.read()))
        return read_file(file, reading)

    monkeypatch.setattr(sources, "_read_file", measured)
    return found


@pytest.mark.parametrize("kind", FILES)
def test_batches_change_nothing_but_the_memory(kind, sizes, monkeypatch):
    make, alike = FILES[kind]
    whole = cli("predict", "rules.json", save("long.csv", make()))
    sizes.clear()
    monkeypatch.setattr(batches, "BYTES", 10_000)
    monkeypatch.setattr(regular, "PIECE", 3000)
    monkeypatch.setattr(regular, "PIECE_PER_COLUMN", 1)
    assert cli("predict", "rules.json", "long.csv") == whole
    assert (max(sizes) < 21_000) == alike


def test_an_error_in_a_late_batch_has_its_true_line_and_leaves_no_output(sizes, monkeypatch):
    monkeypatch.setattr(batches, "BYTES", 10_000)
    save("long.csv", changed(2, lambda _: "much", 850))
    save("scored.csv", "as it was")
    assert "line 851" in refused("predict", "rules.json", "long.csv", "-o", "scored.csv", "-o", "-")
    assert len(sizes) > 2
    assert Path("scored.csv").read_text() == "as it was"
