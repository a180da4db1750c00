"""Notes on what was read faithfully but is probably not what the user meant."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from rulegen.errors import note, quoted, some, warn
from rulegen.formats.grid import refuse_long_header
from rulegen.formats.raw import Array, RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import NO_VALUE, SPREADSHEET_ERRORS, SYMBOLS, Column, show
from rulegen.table.account import ColumnWarning, warn_of_column
from rulegen.table.dates import SHAPE
from rulegen.table.features import Feature

NUMBER_LIKE = (
    rf"[-+−{SYMBOLS} ]*\.?\d[-+\d.,:eE{SYMBOLS} ]*$"  # a number or a time, in any spelling
)
SERIAL_DAYS = 36526, 51136  # a spreadsheet's numbers for the first days of 2000 and 2040
MOST_HEADERS = 3  # the most extra header rows that are looked for
SAMPLE_ROWS = 2000  # the rows that they are compared with


def refuse_extra_headers(raw: RawTable, names: Sequence[str]) -> None:
    """Refuse first rows that hold types, roles or a survey's questions instead of data.

    Such a row gives itself away by cells that occur only once in columns of few values.
    """
    if raw.typed or raw.declared or len(raw) < 10 + MOST_HEADERS:
        return
    heads = (
        raw.cells[name][:SAMPLE_ROWS] for name in names[:200] if raw.cells[name].type == "string"
    )
    samples = [pc.utf8_trim_whitespace(head.fill_null("")) for head in heads]
    columns = [sample[:MOST_HEADERS].to_pylist() for sample in samples]
    categorical = [
        (cells, dict(zip(*(field.to_pylist() for field in counts.flatten()))))
        for cells, sample in zip(columns, samples)
        if len(counts := pc.value_counts(sample)) <= min(30, len(sample) / 5 + MOST_HEADERS)
    ]

    def is_header(row: int) -> bool:
        filled = [(cells[row], counts[cells[row]]) for cells, counts in categorical if cells[row]]
        unique = all(count == 1 and not re.match(NUMBER_LIKE, cell) for cell, count in filled)
        needed = 1 if sum(bool(cells[row]) for cells in columns) == 1 else 2
        return unique and len(filled) >= needed

    if extra := len(list(takewhile(is_header, range(MOST_HEADERS)))):
        examples = some((cells[0] for cells, _ in categorical if cells[0]), 3)
        problem = f"this looks like more of the header ({examples}), not like data"
        refuse_long_header(raw.where(0), problem, raw.lines[extra])


def without_units_row(raw: RawTable, target: str) -> RawTable:
    """Leave out a first row that has no target and no number, but text above numbers, as `EUR`."""
    if raw.typed or len(raw) < 3:
        return raw
    texts = {name: cells for name, cells in raw.cells.items() if cells.type == "string"}
    first = {name: (cells[0].as_py() or "").strip() for name, cells in texts.items()}
    if first.get(target) != "" or any(re.match(NUMBER_LIKE, cell) for cell in first.values()):
        return raw

    def holds_numbers(name: str) -> bool:
        below = [cell.strip() for cell in texts[name][1:20].to_pylist() if cell and cell.strip()]
        return bool(below) and all(re.match(NUMBER_LIKE, cell) for cell in below)

    units = [cell for n, cell in first.items() if cell.upper() not in NO_VALUE and holds_numbers(n)]
    if not units:
        return raw
    note(f"{raw.where(0)}: left out this row, which holds units ({some(units, 3)}).")
    return raw.keep(np.arange(len(raw)) > 0)


def sentinel_hint(
    column: Column, low: Array, high: Array, rows_at: Callable[[int], int], rows: int
) -> None:
    """Note a frequent value far from all others, such as a logger's -999 for no reading.

    `low` and `high` are the ends of the column's bins, and `rows_at` counts the rows in a bin.
    """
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
            marker = option_name("missing", placeholder=quoted(f"{column.name}={value}"))
            name = quoted(column.name)
            problem = f"{name} is {value} in {count:,} rows, far from its other values."
            advice = f"If {value} means missing in {name}, add {marker}."
            warn_of_column(ColumnWarning(column.name, "a frequent extreme value", problem, advice))


def header_hint(raw: RawTable) -> None:
    """Note a header that looks like data: its names are numbers, or come again below."""
    if not raw.header_guessed:
        return

    def like_data(name: str) -> bool:
        below = pc.utf8_trim_whitespace(raw.cells[name][:1000]).to_pylist()
        return name in below or any(
            re.match(shape, name) and any(re.match(shape, cell) for cell in below)
            for shape in (NUMBER_LIKE, SHAPE)
        )

    names = list(raw.cells)[:200]
    data_like = [name for name in names if like_data(name)]
    if data_like and (
        2 * len(data_like) >= len(names) or any(re.match(SHAPE, name) for name in data_like)
    ):
        warn(
            f"{raw.name}: the first row looks like data ({some(data_like, 3)}). If it is, add"
            f" {option_name('no_header')}. If the header is repeated further down, remove the"
            " copies."
        )


def value_hints(feature: Feature, raw: RawTable) -> None:
    """Note values that were probably meant otherwise than they were read."""
    column, values, codes = feature.column, feature.values, feature.codes
    subject = f"{raw.name}: {quoted(column.name)}"
    if "%y" in column.spelling.date_format:
        problem = f"{subject} has two-digit years, which are read as 1969 to 2068."
        advice = "If that is wrong, write the years with four digits."
        warn_of_column(ColumnWarning(column.name, "two-digit years", problem, advice))
    if column.kind == "numeric":
        in_range = len(values) > 20 and SERIAL_DAYS[0] <= values[0] and values[-1] < SERIAL_DAYS[1]
        if in_range and not (values % 1).any():
            problem = f"{subject} is read as numbers, but they may be a spreadsheet's days."
            advice = "If they are dates, format them as dates, or put 'date' in the column's name."
            warn_of_column(ColumnWarning(column.name, "numbers like dates", problem, advice))
        sentinel_hint(column, values, values, lambda code: int((codes == code).sum()), len(codes))
    if column.kind == "nominal" and len(values) <= 1000:
        _category_hints(feature, raw)


def _category_hints(feature: Feature, raw: RawTable) -> None:
    """Note two categories that are spelt nearly alike, and one that looks like a missing value."""
    name = quoted(feature.column.name)

    def where(code: int) -> str:
        return raw.where(int((feature.codes == code).argmax()))

    alike: dict[str, list[int]] = {}
    for code, value in enumerate(feature.values):
        alike.setdefault(_normalised(value), []).append(code)
    if codes := next((codes for codes in alike.values() if len(codes) > 1), None):
        rows = np.bincount(feature.codes, minlength=len(feature.values))
        rare, *_, common = sorted(codes, key=lambda code: rows[code])
        problem = (
            f"{where(rare)}: {quoted(feature.values[rare])} and {quoted(feature.values[common])} "
            f"count as different values of {name}."
        )
        advice = "If they mean the same, spell them alike."
        warn_of_column(ColumnWarning(feature.column.name, "similar spellings", problem, advice))
    for code, value in enumerate(feature.values):
        if value.upper() in NO_VALUE:
            what = "a spreadsheet error" if value in SPREADSHEET_ERRORS else "text"
            problem = f"{where(code)}: {quoted(value)} in {name} is {what} that counts as a value."
            marker = option_name("missing", placeholder=quoted(value))
            advice = f"If {quoted(value)} means missing, add {marker}."
            topic = "text that may mean missing"
            warn_of_column(ColumnWarning(feature.column.name, topic, problem, advice))
            break


def _normalised(value: str) -> str:
    """Drop letter case, character width, spacing, invisible marks and a closing stop."""
    text = unicodedata.normalize("NFKC", value).casefold().replace("’", "'")
    return re.sub(r"[\s\x00-\x1f\u200b-\u200d\ufeff]|[.。]$", "", text)
