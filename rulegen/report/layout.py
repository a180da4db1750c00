"""Columns of text that line up in a terminal, whatever their script."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from rulegen.model.language import words

NARROWEST = 24  # a wrapped column keeps this width, even if the table then overflows
ROOMY = 32  # a wrapped column this wide never runs on under its neighbours
INDENT = "    "  # starts the continuation of a wrapped cell
GLUE = "\u00a0"  # a no-break space. Those in users' text are shown as escapes.


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    """Break at spaces, and inside a word only where it is longer than a line."""
    lines: list[str] = []
    for paragraph in text.split("\n"):
        line = ""
        for word in _words(paragraph, width - len(indent)):
            if line and cell_len(line + word) > width:
                lines.append(line)
                line, word = "", indent + word.lstrip(" ")
            *full, line = (
                chop_cells(line + word, width) if cell_len(word) > width else [line + word]
            )
            lines += full
        lines.append(line)
    return [line.replace(GLUE, " ") for line in lines]


def _words(text: str, width: int) -> Iterator[str]:
    """Yield the pieces to keep on one line. Glued words come apart only if they do not fit."""
    for word in re.findall(r" *(?:or missing\)?|[^ ]+)", text):
        if cell_len(word.lstrip(" ")) <= width:
            yield word
        else:
            yield from re.findall(" *[^ ]+", word.replace(GLUE, " "))


def fits(rows: Sequence[Sequence[str]], wrapped: int, width: int) -> bool:
    """Check whether `table` can keep to the width without breaking a word or glued words."""
    columns = ["\n".join(column) for column in zip_longest(*rows, fillvalue="")]
    text = columns.pop(wrapped)
    room = width - sum(max(map(cell_len, column.split("\n"))) + 2 for column in columns)
    if max(map(cell_len, text.split("\n"))) <= room:
        return True
    longest = max(map(cell_len, re.split("[ \n]", text)))
    return room >= max(NARROWEST, len(INDENT) + longest)


def table(
    rows: Sequence[Sequence[str]],
    left: Collection[int] = (0,),
    wrapped: int | None = None,
    width: int = 100,
) -> list[str]:
    """Return the text of each row. Columns not in `left` are aligned right, as numbers are."""
    count = max(map(len, rows), default=0)
    cells = [[cell.split("\n") for cell in row] + [[""]] * (count - len(row)) for row in rows]

    def widths() -> list[int]:
        return [max(cell_len(line) for cell in column for line in cell) for column in zip(*cells)]

    if wrapped is not None:
        room = width - sum(w + 2 for j, w in enumerate(widths()) if j != wrapped)
        room = max(room, NARROWEST)
        under_the_rest = max(room, width - sum(w + 2 for w in widths()[:wrapped]))
        for row in cells:
            first, *later = row[wrapped]
            # In a narrow column, later lines may run on where the cells beside it have ended.
            runs_on = room < ROOMY and all(len(cell) == 1 for cell in row[wrapped + 1 :])
            row[wrapped] = wrap(first, room, INDENT)
            for line in later:
                row[wrapped] += wrap(line, under_the_rest if runs_on else room, INDENT)
    sizes = widths()
    if wrapped is not None:
        sizes[wrapped] = min(sizes[wrapped], room)

    def padded(j: int, text: str) -> str:
        gap = " " * (sizes[j] - cell_len(text))
        return text + gap if j in left else gap + text

    return [
        "\n".join(
            "  ".join(padded(j, "".join(cell[k : k + 1])) for j, cell in enumerate(row)).rstrip()
            for k in range(max(map(len, row)))
        )
        for row in cells
    ]


def as_csv(rows: Sequence[Sequence[object]]) -> str:
    """Write rows as CSV, in which a spreadsheet will not take any text for a formula."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [
            words.spreadsheet_text(words.printable(cell)) if isinstance(cell, str) else cell
            for cell in row
        ]
        for row in rows
    )
    return out.getvalue()
