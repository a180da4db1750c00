"""Timestamps, times of day, and numbers that stand for dates."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, note, quoted
from rulegen.formats.frames import local_times
from rulegen.formats.raw import Array, Raw
from rulegen.model.columns.column import CLOCK, NO_VALUE, Column
from rulegen.model.columns.terms import EPOCHS
from rulegen.table.cells import Cells
from rulegen.table.features import CORRECT_IT, Feature, of_hours, of_numbers

ISO_TIMESTAMP = re.compile(r"[12]\d{3}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*")
# For each epoch, the words of a column's name that say so, and the years that its dates may have.
DATED = "(?<!to )date|datetime|timestamp|datum|fecha|dob|birthday|birthdate"
TIMED = DATED + "|(at|on)$|time|ts|epoch|unix|unixtime|created|updated|modified|when"
LIKELY = (
    ("seconds", TIMED, 1990),
    ("milliseconds", TIMED, 1990),
    ("spreadsheet", DATED, 1930),
    ("spreadsheet", "(at|on)$", 2000),
)
LAST_YEAR = 2050
UNITS = {
    "seconds": "seconds since 1970, in UTC",
    "milliseconds": "milliseconds since 1970, in UTC",
    "spreadsheet": "a spreadsheet's days",
}


def parsed_at_once(raw: Raw, name: str) -> Raw:
    """Where all its cells are plain ISO timestamps, the column as a typed table would have it.

    They seldom repeat, so this takes a tenth of the time of reading each.
    """
    texts = raw.cells[name]
    if texts.type != pa.string() or not any(
        ISO_TIMESTAMP.fullmatch(text or "") for text in texts[:20].to_pylist()
    ):
        return raw
    lengths = pc.binary_length(texts)
    with suppress(pa.ArrowInvalid):
        times = pc.if_else(pc.equal(lengths, 0), None, texts).cast(pa.timestamp("ns"))
        if not pc.any(pc.equal(lengths, len("2024-03-31 17"))).as_py():  # which only Arrow reads
            days = pc.floor_temporal(times, unit="day").cast(pa.date32())
            return replace(raw, cells={name: days}, originals=[(name, times)])
    return raw


def with_hours(feature: Feature, cells: Cells) -> Feature:
    """Of dates."""
    if feature.hours:
        return feature
    column, source = feature.column, dict(cells.raw.originals).get(cells.name)
    numbers, index = np.append(np.arange(24.0), np.nan), np.zeros(len(feature.codes), np.uint8)
    if source is not None and pa.types.is_timestamp(source.type):
        index = np.asarray(pc.hour(local_times(source)[0]).fill_null(0), np.uint8)
    elif cells.is_text:
        hours, has_halves = _hours_of_texts(cells, column)
        index, column = hours[cells.index], column.spelt(guards=("am_pm",) * has_halves)
    index = np.where(feature.codes == len(feature.values), np.uint8(24), index)
    return replace(
        feature, column=column, hours=of_numbers(column, numbers, index).take(slice(None))
    )


def _hours_of_texts(cells: Cells, column: Column) -> tuple[Array, bool]:
    """And whether any has am or pm. Without the day and the minutes, few of them differ."""
    parts = pc.extract_regex(cells.trimmed, r"[T: ](?P<hour>\d\d?):\d\d[\d:.,]*(?P<rest>.*)")
    clocks = pc.binary_join_element_wise(*parts.flatten(), ":00").fill_null("0:00")
    encoded, hours = pc.dictionary_encode(clocks), []
    index = encoded.indices.to_numpy()
    for j, text in enumerate(encoded.dictionary.to_pylist()):
        try:
            hours.append(Column(column.name, "nominal").hour(text))
        except RulegenError:
            cell = int((index == j).argmax())
            name, text = quoted(column.name), quoted(cells.trimmed[cell].as_py())
            cells.fail(cell, f"column {name} needs a time such as 17:30, not {text}. {CORRECT_IT}")
    halves = pc.match_substring_regex(encoded.dictionary, r"(?i)[^a-z][ap]m\b")
    return np.array(hours, np.uint8).take(index), bool(pc.any(halves).as_py())


def holds_times(feature: Feature) -> bool:
    """Whether its values are times of day."""
    if feature.column.kind != "nominal":
        return False
    texts = (text for text in feature.values if text.upper() not in NO_VALUE)
    fits = ((found := CLOCK.match(text)) and int(found[1]) < 24 for text in texts)
    return bool(next(fits, False)) and all(fits)


def may_be_epoch(name: str) -> bool:
    return _says(name, TIMED)


def _says(name: str, words: str) -> bool:
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
    return bool(re.search(rf"\b({words})\b", spaced))


def as_epoch(column: Column, low: float, high: float) -> Column | None:
    """As dates, where its name and the ends of its numbers both say so."""
    for key, words, year in LIKELY:
        first, last = (1970 + EPOCHS[key].hours(end) / 24 / 365.25 for end in (low, high))
        if (
            _says(column.name, words)
            and year <= first
            and last < LAST_YEAR
            and column.spelling.is_plain
        ):
            note(f"{quoted(column.name)} is read as {UNITS[key]}. --numeric overrides.")
            return replace(column, kind="date").spelt(epoch=key)
    return None


def dated(feature: Feature) -> Feature:
    """Numbers as dates, if they stand for some."""
    values = feature.values
    if not len(values) or not (column := as_epoch(feature.column, *values[[0, -1]].tolist())):
        return feature
    hours = np.floor(EPOCHS[column.spelling.epoch].hours(values))
    return of_hours(column, np.append(hours, np.nan), feature.codes)
