"""Timestamps, times of day, and numbers that stand for dates."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.errors import RulegenError, quoted
from rulegen.formats.frames import local_times
from rulegen.formats.raw import Array, RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import CLOCK, NO_VALUE, Column
from rulegen.model.columns.terms import EPOCHS
from rulegen.table.account import ColumnWarning, warn_of_column
from rulegen.table.cells import DistinctCells
from rulegen.table.features import ZONE, Feature, of_hours, of_numbers
from rulegen.table.names import has_words

ISO_TIMESTAMP = re.compile(r"[12]\d{3}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*")
# Words in a column's name that suggest dates, and dates or timestamps.
DATE_WORDS = "(?<!to )date|datetime|timestamp|datum|fecha|dob|birthday|birthdate"
TIME_WORDS = DATE_WORDS + "|(at|on)$|time|ts|epoch|unix|unixtime|created|updated|modified|when"
# Each epoch, the words that suggest it, and the earliest plausible year.
EPOCH_CLUES = (
    ("seconds", TIME_WORDS, 1990),
    ("milliseconds", TIME_WORDS, 1990),
    ("spreadsheet", DATE_WORDS, 1930),
    ("spreadsheet", "(at|on)$", 2000),
)
LAST_YEAR = 2050
UNITS = {
    "seconds": "seconds since 1970, in UTC",
    "milliseconds": "milliseconds since 1970, in UTC",
    "spreadsheet": "a spreadsheet's days",
}


def parse_iso_timestamps(raw: RawTable, name: str) -> RawTable:
    """If a column holds only plain ISO timestamps, return it as a typed table of one column.

    Timestamps seldom repeat, so one Arrow cast takes a tenth of the time of reading each.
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


def with_hours(feature: Feature, cells: DistinctCells) -> Feature:
    """Add each row's hour of the day to a feature of dates, and note their time zone."""
    if feature.hours:
        return feature
    column, source = feature.column, dict(cells.raw.originals).get(cells.name)
    numbers, index = np.append(np.arange(24.0), np.nan), np.zeros(len(feature.codes), np.uint8)
    if source is not None and pa.types.is_timestamp(source.type):
        index = np.asarray(pc.hour(local_times(source)[0]).fill_null(0), np.uint8)
        column = column.with_spelling(zone=source.type.tz or "")
    elif cells.is_text:
        hours, has_am_pm = _hours_of_texts(cells, column)
        index = hours[cells.index]
        zone = _only_offset(cells) if column.has_zones else ""
        column = column.with_spelling(guards=("am_pm",) if has_am_pm else (), zone=zone)
    index = np.where(feature.codes == len(feature.values), np.uint8(24), index)
    hour_feature = of_numbers(column, numbers, index).take(slice(None))
    return replace(feature, column=column, hours=hour_feature)


def _only_offset(cells: DistinctCells) -> str:
    """Return the zone that the cells are written in, or empty text if they have several."""
    zoned = cells.texts.filter(cells.matches(ZONE))
    endings = pc.extract_regex(zoned, r"(?P<zone>Z|UTC|[+-]\d\d:?\d*)$").flatten()[0]
    zones = set()
    for ending in pc.unique(endings).to_pylist():
        offset = f"{ending[:3]}:{ending[3:].lstrip(':') or '00'}"
        zones.add("UTC" if ending in ("Z", "UTC") or offset[1:] == "00:00" else offset)
    return zones.pop() if len(zones) == 1 else ""


def _hours_of_texts(cells: DistinctCells, column: Column) -> tuple[Array, bool]:
    """Return each distinct cell's hour, and whether any has am or pm.

    The day and the minutes are dropped first, which leaves few texts to parse.
    """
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
            cells.refuse(cell, f"column {name} needs a time such as 17:30, not {text}")
    am_pm = pc.match_substring_regex(encoded.dictionary, r"(?i)[^a-z][ap]m\b")
    return np.array(hours, np.uint8).take(index), bool(pc.any(am_pm).as_py())


def holds_times(feature: Feature) -> bool:
    """Whether the feature's values are all times of day, such as 17:30."""
    if feature.column.kind != "nominal":
        return False
    texts = (text for text in feature.values if text.upper() not in NO_VALUE)
    fits = ((match := CLOCK.match(text)) and int(match[1]) < 24 for text in texts)
    return bool(next(fits, False)) and all(fits)


def may_be_epoch(name: str) -> bool:
    return _name_has(name, TIME_WORDS)


def _name_has(name: str, words: str) -> bool:
    return has_words(name, rf"\b({words})\b")


def as_epoch(column: Column, low: float, high: float) -> Column | None:
    """Return a numeric column as dates, if both its name and its range suggest an epoch."""
    for key, words, first_year in EPOCH_CLUES:
        first, last = (1970 + EPOCHS[key].hours(end) / 24 / 365.25 for end in (low, high))
        plausible = first_year <= first and last < LAST_YEAR
        if plausible and _name_has(column.name, words) and column.spelling.is_plain:
            problem = f"{quoted(column.name)} is read as {UNITS[key]}."
            advice = f"To read such a column as plain numbers, use {option_name('numeric')}."
            warn_of_column(ColumnWarning(column.name, "numbers read as dates", problem, advice))
            return replace(column, kind="date").with_spelling(epoch=key)
    return None


def as_dates_if_epoch(feature: Feature) -> Feature:
    """Convert a feature of numbers to dates, if they count time from an epoch."""
    values = feature.values
    if not len(values) or not (column := as_epoch(feature.column, *values[[0, -1]].tolist())):
        return feature
    hours = np.floor(EPOCHS[column.spelling.epoch].hours(values))
    return of_hours(column, np.append(hours, np.nan), feature.codes)
