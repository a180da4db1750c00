"""Raw cells to the table that a learner sees: choose the columns, and give them kinds."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from rulegen.data import hints, kinds
from rulegen.data.cells import Cells
from rulegen.data.numbers import Numbers
from rulegen.data.raw import Array, Raw, find_column, matching
from rulegen.data.table import Feature, Table, Targets, across_cores, encode
from rulegen.errors import RulegenError, note, plural, quoted, some
from rulegen.model import limits
from rulegen.model.columns import Column, Kind, Label, Spelling, loosely
from rulegen.model.outcomes import Classes, Rate
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions

ADVICE = "rulegen predicts classes: name another --target, or group its values first."


@dataclass(frozen=True)
class Chosen:
    """The column options, in the table's own names."""

    target: str
    features: list[str]
    kinds: dict[str, Kind]
    named: frozenset[str]
    missing: dict[str | None, tuple[str, ...]]  # by column, and under None for all

    def markers(self, name: str) -> tuple[str, ...]:
        return markers_of(name, self.missing)


def markers_by_column(
    given: Sequence[str], names: Sequence[str]
) -> dict[str | None, tuple[str, ...]]:
    """COLUMN=TEXT is for that column. Anything else, with an = or without, is for all."""
    found: dict[str | None, tuple[str, ...]] = {}
    for text in given:
        splits = [(text[:j].strip(), text[j + 1 :]) for j, c in enumerate(text) if c == "="]
        named = [(own[0], marker) for name, marker in splits if (own := matching(name, names))]
        column, marker = named[0] if named else (None, text)
        found[column] = (*found.get(column, ()), marker.strip())
    return found


def markers_of(name: str, by_column: Mapping[str | None, tuple[str, ...]]) -> tuple[str, ...]:
    return tuple(sorted({*by_column.get(None, ()), *by_column.get(name, ())}))


def position_or_name(wanted: str | int, names: list[str], source: str) -> str:
    text = str(wanted)
    if matching(text, names) or not text.isdecimal():
        return find_column(text, names, source)
    if not 1 <= int(text[:18]) <= len(names):
        raise RulegenError(f"{source} has no column {text}. Give 1 to {len(names)}, or a name.")
    return find_column(names[int(text) - 1], names, source)


def choose(columns: ColumnOptions, names: list[str], source: str) -> Chosen:
    def several(given: Sequence[str | int]) -> set[str]:
        """Commas part names, unless the whole is a name."""
        parts = ([g] if matching(g, names) else re.split(" *, *", g) for g in map(str, given))
        return {name for split in parts for part in split for name in expanded(part)}

    def expanded(wanted: str) -> Iterable[str]:
        if len(found := set(matching(wanted, names))) == 1:
            return found
        if not found and ("*" in wanted or "?" in wanted):
            pattern = loosely(wanted).replace("[", "[[]")
            if found := {name for name in names if fnmatchcase(loosely(name), pattern)}:
                return found
        return [position_or_name(wanted, names, source)]

    if len(names) < 2:
        raise RulegenError(
            f"{source} has {plural(len(names), 'column')} ({some(names) or 'it is empty'}), but"
            " needs a target and something to learn from. If there are more, name the --delimiter."
        )
    only, ignore = several(columns.only), several(columns.ignore)
    nominal, numeric = several(columns.nominal), several(columns.numeric)
    if columns.target is None:
        target = find_column(names[-1], names, source)
    else:
        target = position_or_name(columns.target, names, source)
    if target in ignore:
        raise RulegenError(f"{quoted(target)} is the target and is ignored. Name another --target.")
    if both := nominal & numeric:
        raise RulegenError(f"{some(sorted(both))} is both --nominal and --numeric. Choose one.")
    features = [n for n in names if n != target and n not in ignore and (not only or n in only)]
    if shared := [name for name, count in Counter(features).items() if count > 1]:
        note(
            f"{source}: left out the columns that share the name {some(shared)}. Give each its own."
        )
        features = [name for name in features if name not in shared]
    if not features:
        raise RulegenError(
            f"No column of {source} is left to learn from. Check --only and --ignore."
        )
    wanted: dict[str, Kind] = dict.fromkeys(nominal, "nominal")
    wanted.update(dict.fromkeys(numeric, "numeric"))
    return Chosen(
        target,
        features,
        wanted,
        frozenset(only | nominal | numeric),
        markers_by_column(columns.missing, names),
    )


def training_table(
    raw: Raw, columns: ColumnOptions, reading: ReadOptions, options: LearnOptions
) -> Table:
    if not len(raw):
        raise RulegenError(f"{raw.name} has no rows. Give it some to learn from.")
    hints.header_hint(raw)
    chosen = choose(columns, raw.names, raw.name)
    target = target_feature(
        raw, chosen.target, chosen.markers(chosen.target), chosen.kinds.get(chosen.target)
    )
    hints.value_hints(target, raw)
    _check_markers(raw, chosen)
    known = labelled(raw, target)
    raw = raw if known.all() else raw.keep(known)
    outcome = outcome_of(target, len(raw), columns, options)
    found = features(raw, chosen, reading)
    for feature in found:
        hints.value_hints(feature, raw)
    return Table(found, targets_of(outcome, target, known), chosen.named)


def look(raw: Raw, name: str, markers: Sequence[str]) -> tuple[Cells, Numbers | None]:
    cells = Cells.of(raw, name, markers)
    return cells, Numbers.of(cells) if cells.is_text else None


def _dots_as_missing(cells: Cells, numbers: Numbers | None) -> tuple[Cells, Numbers | None]:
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


def _check_markers(raw: Raw, chosen: Chosen) -> None:
    read = [chosen.target, *chosen.features]
    for column, markers in chosen.missing.items():
        for marker in markers:
            names = [name for name in read if column in (None, name)]
            if not any(Cells.of(raw, name).holds(marker) for name in names):
                where = raw.name if column is None else quoted(column)
                note(f"--missing {quoted(marker)} matches no cell of {where}.")


def features(raw: Raw, chosen: Chosen, reading: ReadOptions) -> list[Feature]:
    looks = across_cores(lambda n: look(raw, n, chosen.markers(n)), chosen.features, len(raw))
    wanted = raw.declared | chosen.kinds
    looks = [
        own if wanted.get(own[0].name) == "nominal" else _dots_as_missing(*own) for own in looks
    ]
    decimal = reading.decimal or kinds.decimal_mark(numbers for _, numbers in looks)
    typed = [
        (cells, kinds.infer(cells, numbers, wanted.get(cells.name), decimal, reading.date_format))
        for cells, numbers in looks
    ]
    return across_cores(lambda pair: encode(*pair), typed, len(raw))


def target_feature(raw: Raw, name: str, markers: Sequence[str], wanted: Kind | None) -> Feature:
    """Labels are plain numbers, booleans, or else text just as it is written."""
    cells, numbers = look(raw, name, markers)
    # Spellings of one class never come to this many, and reading millions takes gigabytes.
    if len(cells.distinct) > 100 * limits.CLASSES:
        raise _too_many(f"The target {quoted(name)}", len(cells.distinct))
    kind: Kind = "nominal"
    if numbers is None:
        kind = kinds.infer(cells, None, wanted, None, None).kind
    elif wanted == "numeric" or not (wanted or raw.typed):
        if wanted or (numbers.plain and not cells.matches(kinds.LEADING_ZERO).any()):
            kind = "numeric"
        elif cells.all_match(kinds.TRUE_OR_FALSE):
            kind = "boolean"
    spelling = Spelling(tuple(markers), keeps_returns=raw.typed)  # labels come back as given
    feature = encode(cells, Column(name, "nominal" if kind == "date" else kind, spelling))
    if kind == "numeric" and np.abs(feature.values).max(initial=0) >= 2**53:
        return encode(cells, Column(name, "nominal", spelling))  # doubles would merge them
    return feature


def labelled(raw: Raw, target: Feature) -> Array:
    """Which rows have a class."""
    known: Array = target.codes < len(target.values)
    name = quoted(target.column.name)
    if not known.any():
        raise RulegenError(f"{raw.name}: the target {name} has no values. Name another --target.")
    if not known.all():
        first = raw.where(int(known.argmin()))
        note(f"{first}: left out {plural(int((~known).sum()), 'row')} with no value for {name}.")
    return known


def outcome_of(
    target: Feature, rows: int, columns: ColumnOptions, options: LearnOptions
) -> Classes:
    values = target.values.tolist()
    whole = target.column.kind == "numeric" and all(value.is_integer() for value in values)
    classes = Classes(target.column.name, tuple(map(int, values) if whole else values))
    _check_classes(classes.target, classes.classes, rows, columns.target is None)
    return (
        classes if options.positive is None else Rate.of(classes, options.positive, options.cutoff)
    )


def targets_of(outcome: Classes, target: Feature, known: Array) -> Targets:
    positions = [outcome.position(value) for value in target.values.tolist()]
    return Targets(
        outcome,
        np.array(positions, dtype=np.min_scalar_type(len(outcome.classes)))[target.codes[known]],
    )


def _too_many(which: str, classes: int) -> RulegenError:
    return RulegenError(
        f"{which} has {classes:,} classes, over the limit of {limits.CLASSES:,}, like a "
        f"measurement or an ID. {ADVICE}"
    )


def _check_classes(name: str, classes: Sequence[Label], rows: int, by_default: bool) -> None:
    which = f"The target {quoted(name)}" + (" (the last column)" if by_default else "")
    if len(classes) > limits.CLASSES:
        raise _too_many(which, len(classes))
    numeric = type(classes[0]) in (int, float)
    mostly_distinct = len(classes) > max(kinds.FEW, rows / 2)
    if mostly_distinct or (numeric and len(classes) > (20 if isinstance(classes[0], int) else 5)):
        what = "a measurement or an ID" if numeric else "an ID"
        note(f"{which} has {len(classes):,} values in {rows:,} rows, like {what}. {ADVICE}")
    elif len(classes) == 1:
        note(f"{which} is {quoted(classes[0])} in every row, so there is nothing to learn.")
