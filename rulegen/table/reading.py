"""Give the chosen columns their kinds, and encode them."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.cores import across_cores
from rulegen.errors import RulegenError, note, quoted
from rulegen.formats.raw import Raw, give_back_memory
from rulegen.model.columns.column import Column
from rulegen.options import ReadOptions
from rulegen.table import kinds
from rulegen.table.cells import Cells
from rulegen.table.constraints import with_order
from rulegen.table.features import CORRECT_IT, Feature, encode
from rulegen.table.moments import dated, parsed_at_once, with_hours
from rulegen.table.numbers import Numbers
from rulegen.table.selection import Chosen


def look(raw: Raw, name: str, markers: Sequence[str]) -> tuple[Cells, Numbers | None]:
    cells = Cells.of(raw, name, markers)
    numbers = Numbers.of(cells) if cells.is_text else None
    give_back_memory(len(raw))
    return cells, numbers


def dots_as_missing(cells: Cells, numbers: Numbers | None) -> tuple[Cells, Numbers | None]:
    """Statistics packages and offices write a missing number so."""
    if not numbers or numbers.fits.all() or not numbers.fits.any() or cells.raw.typed:
        return cells, numbers
    dots = cells.matches(r"^(\.+|…)$")
    if not (numbers.fits | dots).all():
        return cells, numbers
    where, text = cells.example(dots)
    note(f"{where}: {quoted(text)} among the numbers of {quoted(cells.name)} is read as missing.")
    marked = replace(cells, markers=sorted({*cells.markers, *cells.texts.filter(dots).to_pylist()}))
    return marked, Numbers.of(marked)


def check_markers(raw: Raw, chosen: Chosen) -> None:
    read = [chosen.target, *chosen.features]
    for column, markers in chosen.missing.items():
        for marker in markers:
            names = [name for name in read if column in (None, name)]
            if not any(Cells.of(raw, name).holds(marker) for name in names):
                where = raw.name if column is None else quoted(column)
                note(f"--missing {quoted(marker)} matches no cell of {where}.")


def features(raw: Raw, chosen: Chosen, reading: ReadOptions) -> list[Feature]:
    wanted = raw.declared | chosen.kinds

    def first_look(name: str) -> tuple[Cells, Numbers | None]:
        markers = chosen.markers(name)
        as_text = markers or raw.typed or wanted.get(name, "date") != "date"
        return look(raw if as_text else parsed_at_once(raw, name), name, markers)

    def feature(cells: Cells, column: Column) -> Feature:
        found = encode(cells, replace(column, use=chosen.uses.get(column.name, "input")))
        if column.kind == "numeric" and column.name not in chosen.kinds:
            return dated(found)
        try:
            found = with_hours(found, cells) if column.kind == "date" else found
        except RulegenError as error:
            note(f"{str(error).removesuffix(CORRECT_IT)}So its hours are not used.")
        return with_order(found, chosen.orders)

    looks = across_cores(first_look, chosen.features, len(raw))
    looks = [
        own if wanted.get(own[0].name) == "nominal" else dots_as_missing(*own) for own in looks
    ]
    decimal = reading.decimal or kinds.decimal_mark(numbers for _, numbers in looks)
    waiting = {
        cells.name: (
            cells,
            kinds.infer(cells, numbers, wanted.get(cells.name), decimal, reading.date_format),
        )
        for cells, numbers in looks
    }
    del looks  # so that each column's cells are freed once it is encoded
    return across_cores(lambda name: feature(*waiting.pop(name)), waiting, len(raw))
