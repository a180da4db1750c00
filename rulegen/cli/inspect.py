"""rulegen inspect"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from rulegen.cli import terminal
from rulegen.errors import RulegenError, holding_notes, note, plural
from rulegen.formats import sources
from rulegen.formats.raw import Raw
from rulegen.learner.data.dataset import MemoryDataset, profile
from rulegen.learner.screening.identifiers import id_reasons
from rulegen.learner.screening.offers import with_offers
from rulegen.model.columns.column import show
from rulegen.model.language import words
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.report import layout
from rulegen.table import hints, selection, training
from rulegen.table.features import Feature
from rulegen.table.reading import features


def run(data: str, given: dict[str, Any]) -> None:
    reading, columns = ReadOptions.of(given), ColumnOptions.of(given)
    raw = sources.read(data, reading)
    hints.header_hint(raw)
    chosen = selection.choose(columns, LearnOptions(), raw.names, raw.name)
    found = _features(raw, chosen, reading)
    faults = [fault for fault in found.values() if isinstance(fault, RulegenError)]
    offered = None if faults else _offered(raw, columns, reading)
    reasons = id_reasons(offered) if offered else {}
    rows = [["#", "Column", "Kind", "Distinct", "Missing", "Values", "Use"]]
    for number, name in enumerate(raw.names, 1):
        feature, cells = found.get(name), ["", "", "", ""]
        use = "left out: " + ("not in --only" if columns.only else "--ignore")
        if name in chosen.keys.values():
            use = "left out: --group or --time"
        if name not in raw.cells:
            use = "left out: shares its name"
        elif isinstance(feature, Feature):
            hints.value_hints(feature, raw)
            cells = _described(feature)
            use = _use(offered.table.feature.get(name, feature) if offered else feature, reasons)
        elif feature:
            use = "cannot be read"
        if name == chosen.target:
            use = words.target("target", columns.target is None)
        rows.append([str(number), words.word(name), *cells, use])
    for own in offered.table.features if offered else ():
        if own.column.formula:
            use = "derived" if own.column.use == "input" else "left out: --ignore"
            rows.append(
                ["", words.definition(own.column) or own.column.name, *_described(own), use]
            )
    table = layout.table(rows, (1, 2, 5, 6), 5, terminal.width())
    terminal.show(
        "\n".join(
            [f"{plural(len(raw), 'row')}, {plural(len(raw.names), 'column')}.", "", *table, ""]
        )
    )
    if faults:
        for fault in faults[:-1]:
            note(f"Error: {fault}")
        raise faults[-1]


def _offered(raw: Raw, columns: ColumnOptions, reading: ReadOptions) -> MemoryDataset | None:
    """The table as the default learner gets it. One that it would refuse can still be shown."""
    try:
        with holding_notes():
            table = training.training_table(raw, columns, reading, LearnOptions())
            return cast(MemoryDataset, with_offers(MemoryDataset(table)))
    except RulegenError:
        if columns.derive:
            raise
    return None


def _described(feature: Feature) -> list[str]:
    seen, kind = profile(feature), feature.column.kind
    return [kind, f"{seen.distinct:,}", f"{len(feature.codes) - seen.present:,}", _values(feature)]


def _use(feature: Feature, reasons: Mapping[str, str]) -> str:
    column = feature.column
    if column.use != "input":
        return "only to derive from"
    if len(np.unique(feature.codes)) < 2:
        return "of no use: never varies"
    return f"left out: looks {reasons[column.name]}" if column.name in reasons else ""


def _features(
    raw: Raw, chosen: selection.Chosen, reading: ReadOptions
) -> dict[str, Feature | RulegenError]:
    """One column that cannot be read does not hide the others."""
    target = chosen.target
    found: dict[str, Feature | RulegenError] = {
        target: training.target_feature(raw, chosen, reading, LearnOptions())
    }
    try:
        return found | dict(zip(chosen.features, features(raw, chosen, reading)))
    except RulegenError:
        for name in chosen.features:
            try:
                with holding_notes():
                    [found[name]] = features(raw, replace(chosen, features=[name]), reading)
            except RulegenError as error:
                found[name] = error
    return found


def _values(feature: Feature) -> str:
    column, values = feature.column, feature.values
    if not column.is_ordered or not len(values):
        return words.first_few(
            [words.word(value)[:30] for value in column.arranged(values[:1000])[:5]], 4
        )
    spelt = [column.spelling.date_format, column.spelling.epoch, column.spelling.symbols]
    if column.spelling.decimal == ",":
        spelt.append("decimal comma")
    low, high = map(show, values[[0, -1]].tolist())
    return f"{low} to {high}" + "".join(f" ({text})" for text in spelt if text)
