"""Infer the kinds of the selected columns, and encode them as features."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.cores import across_cores
from rulegen.errors import note, quoted
from rulegen.formats.raw import RawTable, release_arrow_memory
from rulegen.interface import option_name
from rulegen.model.columns.column import Column
from rulegen.options import ReadOptions
from rulegen.table import kinds
from rulegen.table.cells import DistinctCells, UnreadableCell
from rulegen.table.constraints import with_order
from rulegen.table.features import Feature, encode
from rulegen.table.moments import as_dates_if_epoch, parse_iso_timestamps, with_hours
from rulegen.table.numbers import Numbers
from rulegen.table.selection import ColumnSelection


def scan_column(
    raw: RawTable, name: str, markers: Sequence[str]
) -> tuple[DistinctCells, Numbers | None]:
    """Find a column's distinct cells and, if they are text, which of them are numbers."""
    cells = DistinctCells.of(raw, name, markers)
    numbers = Numbers.of(cells) if cells.is_text else None
    release_arrow_memory(len(raw))
    return cells, numbers


def dots_as_missing(
    cells: DistinctCells, numbers: Numbers | None
) -> tuple[DistinctCells, Numbers | None]:
    """Treat "." among numbers as missing, which is how statistics packages write it."""
    if not numbers or numbers.fits.all() or not numbers.fits.any() or cells.raw.typed:
        return cells, numbers
    dots = cells.matches(r"^(\.+|…)$")
    if not (numbers.fits | dots).all():
        return cells, numbers
    note(f"{cells.cite(dots)} among the numbers of {quoted(cells.name)} is read as missing.")
    marked = replace(cells, markers=sorted({*cells.markers, *cells.texts.filter(dots).to_pylist()}))
    return marked, Numbers.of(marked)


def check_markers(raw: RawTable, chosen: ColumnSelection) -> None:
    """Note each marker of missing values that matches no cell, as it is probably mistyped."""
    read = [chosen.target, *chosen.features]
    for column, markers in chosen.missing.items():
        for marker in markers:
            names = [name for name in read if column in (None, name)]
            if not any(DistinctCells.of(raw, name).holds(marker) for name in names):
                where = raw.name if column is None else quoted(column)
                note(
                    f"{option_name('missing', placeholder=quoted(marker))} matches no cell of"
                    f" {where}."
                )


def features(raw: RawTable, chosen: ColumnSelection, reading: ReadOptions) -> list[Feature]:
    """Read the selected columns. All are scanned first, since they share one decimal mark."""
    declared = raw.declared | chosen.kinds

    def scan(name: str) -> tuple[DistinctCells, Numbers | None]:
        markers = chosen.markers(name)
        as_text = markers or raw.typed or declared.get(name, "date") != "date"
        return scan_column(raw if as_text else parse_iso_timestamps(raw, name), name, markers)

    def feature(cells: DistinctCells, column: Column) -> Feature:
        encoded = encode(cells, replace(column, use=chosen.uses.get(column.name, "input")))
        if column.kind == "numeric" and column.name not in chosen.kinds:
            return as_dates_if_epoch(encoded)
        try:
            encoded = with_hours(encoded, cells) if column.kind == "date" else encoded
        except UnreadableCell as error:
            note(f"{error.problem}. So its hours are not used.")
        return with_order(encoded, chosen.orders)

    scans = across_cores(scan, chosen.features, len(raw))
    scans = [
        (cells, numbers)
        if declared.get(cells.name) == "nominal"
        else dots_as_missing(cells, numbers)
        for cells, numbers in scans
    ]
    decimal = reading.decimal or kinds.decimal_mark(numbers for _, numbers in scans)
    pending = {}
    for cells, numbers in scans:
        column = kinds.infer(cells, numbers, declared.get(cells.name), decimal, reading.date_format)
        pending[cells.name] = cells, column
    del scans  # so that each column's cells are freed once it is encoded
    return across_cores(lambda name: feature(*pending.pop(name)), pending, len(raw))
