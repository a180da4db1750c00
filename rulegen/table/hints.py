"""Notes on what was read faithfully but is probably not what the user meant."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, quoted, some
from rulegen.formats.raw import Array, Raw
from rulegen.model.columns.column import NO_VALUE, SPREADSHEET_ERRORS, SYMBOLS, Column, show
from rulegen.table.dates import SHAPE
from rulegen.table.features import Feature

FIGURES = rf"[-+−{SYMBOLS} ]*\.?\d[-+\d.,:eE{SYMBOLS} ]*$"  # a number or a time, in any spelling
SERIALS = 36526, 51136  # a spreadsheet's numbers for the first days of 2000 and 2040
# Extra headers are looked for in so many rows, and against so many below.
HEADERS, BELOW = 3, 2000


def refuse_extra_headers(raw: Raw, names: Sequence[str]) -> None:
    """Types, roles or a survey's questions: each cell stands alone in a column of few values."""
    if raw.typed or raw.declared or len(raw) < 10 + HEADERS:
        return
    texts = (raw.cells[name][:BELOW] for name in names[:200] if raw.cells[name].type == "string")
    columns = [pc.utf8_trim_whitespace(own.fill_null("")).to_pylist() for own in texts]
    few = [
        (own, n)
        for own in columns
        if 5 * len(n := Counter(own)) <= len(own) + 5 * HEADERS and len(n) <= 30
    ]

    def is_header(row: int) -> bool:
        filled = [(own[row], counts[own[row]]) for own, counts in few if own[row]]
        alone = all(count == 1 and not re.match(FIGURES, cell) for cell, count in filled)
        return alone and len(filled) >= (1 if sum(bool(own[row]) for own in columns) == 1 else 2)

    if extra := len(list(takewhile(is_header, range(HEADERS)))):
        cells = [own[0] for own, _ in few if own[0]]
        raise RulegenError(
            f"{raw.where(0)}: this looks like more of the header ({some(cells, 3)}), not like data."
            f" Say where the data starts, as in --rows {raw.lines[extra]}:"
        )


def far_off_hint(
    column: Column, low: Array, high: Array, rows_at: Callable[[int], int], rows: int
) -> None:
    """Given the ends of its values or bins. Loggers write -999 for no reading."""
    if column.kind != "numeric" or len(low) < 6:
        return
    lowest, second, last_but_one, highest = map(float, (high[0], low[1], high[-2], low[-1]))
    far = {
        0: second - lowest > float(high[-1]) - second or (lowest <= -99 and second >= 0),
        len(low) - 1: highest - last_but_one > last_but_one - float(low[0]),
    }
    for end in filter(far.get, far):
        if low[end] == high[end] != 0 and (count := rows_at(end)) >= max(3, rows / 1000):
            value = show(float(low[end]))
            note(
                f"{quoted(column.name)} is {value} in {count:,} rows, far from its other values. If"
                f" that means missing, add --missing {quoted(f'{column.name}={value}')}"
            )


def header_hint(raw: Raw) -> None:
    """A first row of data has numbers for names, or names that come again below."""
    if not raw.header_guessed:
        return

    def like_data(name: str) -> bool:
        below = pc.utf8_trim_whitespace(raw.cells[name][:1000]).to_pylist()
        return name in below or any(
            re.match(shape, name) and any(re.match(shape, cell) for cell in below)
            for shape in (FIGURES, SHAPE)
        )

    names = list(raw.cells)[:200]
    found = [name for name in names if like_data(name)]
    if found and (2 * len(found) >= len(names) or any(re.match(SHAPE, name) for name in found)):
        note(
            f"{raw.name}: the first row looks like data ({some(found, 3)}). If it is, add "
            "--no-header; if the header is repeated further down, remove the copies."
        )


def value_hints(feature: Feature, raw: Raw) -> None:
    name = quoted(feature.column.name)
    if "%y" in feature.column.spelling.date_format:
        note(
            f"{raw.name}: {name} has two-digit years, read as 1969 to 2068. If that is wrong, write"
            " all four."
        )
    if feature.column.kind == "numeric":
        values = feature.values
        if (
            len(values) > 20
            and SERIALS[0] <= values[0]
            and values[-1] < SERIALS[1]
            and not (values % 1).any()
        ):
            note(
                f"{raw.name}: {name} counts as numbers, though they may be a spreadsheet's days. If"
                " they are, format them as dates, or put 'date' in the name."
            )
        each = feature.codes
        far_off_hint(feature.column, values, values, lambda j: int((each == j).sum()), len(each))
    if feature.column.kind != "nominal" or len(feature.values) > 1000:
        return

    def where(code: int) -> str:
        return raw.where(int((feature.codes == code).argmax()))

    alike: dict[str, list[int]] = {}
    for code, value in enumerate(feature.values):
        alike.setdefault(_outline(value), []).append(code)
    if codes := next((codes for codes in alike.values() if len(codes) > 1), None):
        rows = np.bincount(feature.codes, minlength=len(feature.values))
        rare, *_, common = sorted(codes, key=lambda code: rows[code])
        note(
            f"{where(rare)}: {quoted(feature.values[rare])} and {quoted(feature.values[common])} "
            f"count as different values of {name}. If they are one, spell them alike."
        )
    for code, value in enumerate(feature.values):
        if value.upper() in NO_VALUE:
            what = "a spreadsheet error" if value in SPREADSHEET_ERRORS else "text"
            note(
                f"{where(code)}: {quoted(value)} in {name} is {what} that counts as a value. "
                f"If it means missing, add --missing {quoted(value)}."
            )
            break


def _outline(value: str) -> str:
    """What is left without letter case, width, spacing, invisible marks and a closing stop."""
    text = unicodedata.normalize("NFKC", value).casefold().replace("’", "'")
    return re.sub(r"[\s\x00-\x1f\u200b-\u200d\ufeff]|[.。]$", "", text)
