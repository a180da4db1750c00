"""Read the columns that saved rules need from a new table."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.cores import across_cores
from rulegen.errors import RulegenError, holding_notes, note, quoted, some, warn
from rulegen.formats import sources
from rulegen.formats.frames import in_zone
from rulegen.formats.raw import Array, RawTable, find_column
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, Kind, Spelling, matching
from rulegen.model.outcomes.base import Outcome
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.table import kinds
from rulegen.table.amounts import number_feature, read_sizes
from rulegen.table.cells import DistinctCells, UnreadableCell
from rulegen.table.dates import date_column, unread_dates
from rulegen.table.derivation import Deriver
from rulegen.table.features import Feature, encode
from rulegen.table.moments import parse_iso_timestamps, with_hours
from rulegen.table.numbers import Numbers
from rulegen.table.outcomes import no_values, response_of, with_sizes
from rulegen.table.plain import PlainNumbers, plain_numbers
from rulegen.table.reading import scan_column
from rulegen.table.response import Response
from rulegen.table.selection import ROLES, markers_by_column, markers_of
from rulegen.table.sums import Amounts
from rulegen.table.training import label_feature


def read_for(rule_set: RuleSet, source: Any, reading: ReadOptions) -> RawTable:
    """Read a table. If the rules were learned without a header, expect none unless it shows one."""
    inputs = [column.name for column in rule_set.columns if not column.formula]
    names = [rule_set.outcome.target, *inputs]
    unnamed = all(re.fullmatch(r"column\d+", name) for name in names)
    is_file = isinstance(source, str | os.PathLike | sources.File)
    if unnamed and is_file and not (reading.no_header or reading.header):
        source = sources.open_file(source)
        with holding_notes(), suppress(RulegenError):
            raw = sources.read(source, replace(reading, no_header=True))
            headed = any(str(cells[0]).strip() in names for cells in raw.cells.values())
            reading = replace(reading, no_header=not (raw.typed or raw.declared or headed))
        if reading.no_header:
            note(
                f"{source.name}: read without a header, because the training table had none.",
                choice=("header", 0),
            )
    return by_position(sources.read(source, reading), inputs)


def by_position(raw: RawTable, wanted: Sequence[str]) -> RawTable:
    """Rename numbered columns to x0, x1…, which is what scikit-learn called them in training."""
    numbered = [name for name in raw.names if name.isdecimal()]
    if not raw.typed or list(wanted) != [f"x{j}" for j in range(len(numbered))]:
        return raw
    new = dict(zip(numbered, wanted))
    originals = [(new.get(name, name), cells) for name, cells in raw.originals]
    renamed = {new.get(name, name): cells for name, cells in raw.cells.items()}
    return replace(raw, cells=renamed, originals=originals)


def saved_features(
    raw: RawTable, rule_set: RuleSet, reading: ReadOptions, columns: Sequence[Column] = ()
) -> dict[str, Feature]:
    """Read these columns (by default, those in use) and their sources, with their saved kinds."""
    columns = columns or rule_set.used
    derived = [column for column in columns if column.formula]
    reads = {read for column in derived if column.formula for read in column.formula.reads}
    used = rule_set.sources_of(columns)
    names = [raw.find(column.name) for column in used]
    if len(set(names)) < len(names):
        alike = [column.name for column, name in zip(used, names) if names.count(name) > 1]
        raise RulegenError(
            f"{raw.name} has one column for {some(alike)}. The rules need a separate column for"
            " each."
        )
    for column, name in zip(used, names):
        raw = in_zone(raw, name, column.spelling.zone)

    def first_look(j: int) -> PlainNumbers | tuple[DistinctCells, Numbers | None]:
        column, markers = used[j], used[j].spelling.missing
        may_be_plain = column.kind == "numeric" and column.spelling == Spelling()
        if may_be_plain and not reading.decimal and (numbers := plain_numbers(raw, names[j])):
            return numbers
        is_date = column.kind == "date"
        source = parse_iso_timestamps(raw, names[j]) if is_date and not markers else raw
        return scan_column(source, names[j], markers)

    def encoded(j: int) -> Feature:
        look, column = looks[j], spelt[j]
        if isinstance(look, PlainNumbers):
            return replace(look.feature, column=column)
        cells = look[0]
        needs_hours = column.kind == "date" and (column.name, "clock") in reads
        return with_hours(encode(cells, column), cells) if needs_hours else encode(cells, column)

    looks = across_cores(first_look, range(len(used)), len(raw))
    shown = kinds.decimal_mark(
        look if isinstance(look, PlainNumbers) else look[1] for look in looks
    )
    spelt = [
        column if isinstance(look, PlainNumbers) else _as_spelt(*look, column, shown, reading)
        for look, column in zip(looks, used)
    ]
    features = {f.column.name: f for f in across_cores(encoded, range(len(used)), len(raw))}
    for name, feature in features.items():
        is_midnight = feature.hours and not feature.hours.values.any()
        if (name, "clock") in reads and is_midnight and len(feature.values) > 1:
            message = f"{raw.name}: {quoted(name)} has no times, so its hour is 0."
            note(message, choice=("no time", name))
    return features | {f.column.name: f for f in map(Deriver(features), derived)}


def _as_spelt(
    cells: DistinctCells,
    numbers: Numbers | None,
    saved: Column,
    shown: str | None,
    reading: ReadOptions,
) -> Column:
    """Choose the user's spelling, else the saved one if it reads every cell, else the file's."""
    if "%" in saved.spelling.symbols and not (numbers and numbers.symbol):
        note(
            f"{cells.raw.name}: {quoted(cells.name)} has no % signs, unlike in training, where 5%"
            " was read as 5. A workbook stores 5% as 0.05, so export any workbook as CSV first.",
            choice=("no sign", cells.name),
        )
    if saved.spelling.epoch and cells.distinct.type == "date32":
        return _unspelt(saved)
    if numbers is None or not len(cells.texts) or (saved.spelling.epoch and numbers.plain):
        return saved
    if saved.kind == "date":
        return _dates_as_spelt(cells, saved, reading.date_format)
    if saved.kind == "numeric":
        return _numbers_as_spelt(numbers, saved, shown, reading.decimal)
    return saved


def _unspelt(saved: Column) -> Column:
    return replace(saved, spelling=Spelling(saved.spelling.missing))


def _dates_as_spelt(cells: DistinctCells, saved: Column, given: str | None) -> Column:
    unread = unread_dates(cells, saved)
    if not given and not unread.any():
        return saved
    preferred = given or saved.spelling.date_format
    column = date_column(cells, _unspelt(saved), preferred, sure=True) or saved
    pattern = column.spelling.date_format or "%Y-%m-%d"
    if unread.any() and column is not saved and pattern != given:
        _announce(
            cells, unread, f"as {pattern}", option_name("date_format", placeholder=quoted(pattern))
        )
    return column


def _numbers_as_spelt(
    numbers: Numbers, saved: Column, shown: str | None, given: str | None
) -> Column:
    """`shown` is the decimal mark that the file's columns prove it to use."""
    cells, spelling = numbers.cells, saved.spelling
    unread = numbers.unread_by(spelling)
    if given in (None, spelling.decimal) and not unread.any():
        others_differ = shown not in (None, spelling.decimal)
        if others_differ and not given and (marked := cells.matches("[.,]")).any():
            note(
                f"{cells.cite(marked)} is read as in training, though other columns have the"
                f" decimal mark {quoted(shown)}. If this column has that mark too, add"
                f" {option_name('decimal', shown)}"
            )
        return saved
    # A sign that training did not have changes the unit: 5% is not 5.
    if not numbers.fits.all() or numbers.symbol not in spelling.symbols:
        return saved
    known = spelling.decimal if spelling.thousands or spelling.decimal == "," else None
    column = numbers.column(_unspelt(saved), given or shown or known)
    mark = column.spelling.decimal
    if mark != given and unread.any() and not column.spelling.accounting:  # which has its own note
        how = "with a decimal point" if mark == "." else "with a decimal comma"
        if mark == spelling.decimal and column.spelling.thousands:
            how = f"with {quoted(column.spelling.thousands)} as a thousands separator"
        _announce(cells, unread, how, option_name("decimal", mark))
    return column


def _announce(cells: DistinctCells, unread: Array, how: str, option: str) -> None:
    warn(
        f"{cells.cite(unread)} is not in the format of the training data, so the column"
        f" {quoted(cells.name)} is read {how}. Generated code reads only the training format."
        f" If this reading is right, add {option} to confirm it."
    )


def target_of(raw: RawTable, rule_set: RuleSet, name: str, reading: ReadOptions) -> Feature:
    """Read the column `name` as the target was in training."""
    outcome, recipe = rule_set.outcome, rule_set.recipe
    given = markers_by_column(recipe.missing, [outcome.target, *rule_set.column])
    markers = markers_of(outcome.target, given)
    if not outcome.classes:
        return number_feature(raw, name, markers, reading)
    first = outcome.classes[0]
    if outcome.positive is not None and f"not {outcome.positive}" in outcome.classes:
        # Its two classes are text whatever the target was, so that is told from the cells again.
        is_text = any(matching(given, [outcome.target]) for given in recipe.nominal)
        return label_feature(raw, name, markers, "nominal" if is_text else None)
    kind: Kind = (
        "nominal" if isinstance(first, str) else "boolean" if isinstance(first, bool) else "numeric"
    )
    spelling = Spelling(markers, keeps_returns=any("\r" in str(c) for c in outcome.classes))
    try:
        return encode(DistinctCells.of(raw, name, markers), Column(name, kind, spelling))
    except UnreadableCell as error:
        raise RulegenError(
            f"{error.problem}. The rules answer {some(outcome.classes)}. Spell the classes in the"
            " same way."
        ) from None


def saved_roles(
    outcome: Outcome, names: Sequence[str], source: str, labelled: bool
) -> dict[str, str]:
    """Find those of the count, weight and exposure columns that a new table has."""
    roles = {}
    for role in ROLES:
        if (name := getattr(outcome, role)) is None or (role == "exposure" and not labelled):
            continue
        if matching(name, names) or role == "exposure":
            roles[role] = find_column(name, names, source)
        else:
            note(f"{source} has no column {quoted(name)}, so each row has a {role} of 1.")
    return roles


def saved_response(
    raw: RawTable, rule_set: RuleSet, name: str | None, reading: ReadOptions
) -> tuple[RawTable, Response]:
    """Return the rows that count, and their values in the column `name`.

    Without such a column, no row has an outcome.
    """
    outcome = rule_set.outcome
    roles = saved_roles(outcome, [*raw.names, *raw.roles.values()], raw.name, bool(name))
    if name:
        target = target_of(raw, rule_set, name, reading)
        raw, target, amounts = with_sizes(raw, target, roles, reading)
    else:
        raw, amounts = read_sizes(raw, roles, reading)
        target = Feature(Column("", "numeric"), np.empty(0), np.zeros(len(raw), dtype=np.uint8))
    if (outcome.weight or outcome.exposure) and amounts.size is None:
        amounts = Amounts(amounts.count, np.ones(len(raw)))
    if outcome.classes and len(target.values):
        outcome = outcome.including(target.values.tolist(), raw.name)
    return raw, response_of(raw, outcome, target, amounts)


def labelled_response(
    raw: RawTable, rule_set: RuleSet, reading: ReadOptions
) -> tuple[RawTable, Response]:
    """Return the rows that have an outcome, and their response. There must be some."""
    raw, response = saved_response(raw, rule_set, raw.find(rule_set.outcome.target), reading)
    if not len(response.labelled):
        raise no_values(raw.name, rule_set.outcome.target)
    if response.unlabelled is None:
        return raw, response
    return raw.keep(~response.unlabelled), response.labelled
