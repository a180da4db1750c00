"""rulegen inspect"""

from dataclasses import replace
from typing import Any, cast

from rulegen.cli import terminal
from rulegen.errors import RulegenError, holding_notes, note, plural
from rulegen.formats import sources
from rulegen.formats.raw import RawTable
from rulegen.learner.data.dataset import MemoryDataset, profile
from rulegen.learner.induction import screen
from rulegen.model.columns.column import show
from rulegen.model.language import words
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.report import layout
from rulegen.table import hints, selection, training
from rulegen.table.column_status import ColumnStatus, Reason, recording_statuses
from rulegen.table.features import Feature
from rulegen.table.reading import features

# In each text, {} stands for the status's detail.
USES = {
    Reason.ROLE: "left out: --{}",
    Reason.IGNORED: "left out: --{}",
    Reason.SHARED_NAME: "left out: shares its name",
    Reason.EMPTY: "of no use: never varies",
    Reason.CONSTANT: "of no use: never varies",
    Reason.IDENTIFIER: "left out: looks {}",
    Reason.TEXT: "left out: looks like {}",
}


def run(data: str, given: dict[str, Any]) -> None:
    reading, columns = ReadOptions.of(given), ColumnOptions.of(given)
    raw = sources.read(data, reading)
    hints.header_hint(raw)
    chosen = selection.choose(columns, LearnOptions(), raw.names, raw.name)
    read, errors = _features(raw, chosen, reading)
    with holding_notes(), recording_statuses() as statuses:
        selection.choose(columns, LearnOptions(), raw.names, raw.name)
        dataset = None if errors else _learner_dataset(raw, columns, reading)
    learner_features = dataset.table.feature if dataset else {}
    inputs = [f.column for f in learner_features.values() if f.column.use == "input"]
    derived_from = {name for column in inputs if column.formula for name in column.sources}

    def use(name: str) -> str:
        if name == chosen.target:
            return words.target("target", columns.target is None)
        if name in errors:
            return "cannot be read"
        status = statuses.get(name)
        if name in derived_from and name not in {column.name for column in inputs}:
            return "only to derive from"
        if status == ColumnStatus(Reason.IGNORED, "only"):
            return "left out: not in --only"
        return USES.get(status.reason, "").format(status.detail) if status else ""

    rows = [["#", "Column", "Kind", "Distinct", "Missing", "Values", "Use"]]
    for number, name in enumerate(raw.names, 1):
        if name in read:
            hints.value_hints(read[name], raw)
        cells = _described(read[name]) if name in read else ["", "", "", ""]
        rows.append([str(number), words.word(name), *cells, use(name)])
    for feature in learner_features.values():
        if (column := feature.column).formula:
            label = words.definition(column) or column.name
            rows.append(["", label, *_described(feature), use(column.name) or "derived"])
    size = f"{plural(len(raw), 'row')}, {plural(len(raw.names), 'column')}."
    table = layout.table(rows, (1, 2, 5, 6), 5, terminal.width())
    terminal.show("\n".join([size, "", *table, ""]))
    if errors:
        *others, last = errors.values()
        for error in others:
            note(f"Error: {error}")
        raise last


def _learner_dataset(
    raw: RawTable, columns: ColumnOptions, reading: ReadOptions
) -> MemoryDataset | None:
    """Return the table as the default learner gets it, or None if it would refuse the table."""
    try:
        table = training.training_table(raw, columns, reading, LearnOptions())
        return cast(MemoryDataset, screen(MemoryDataset(table), LearnOptions()))
    except RulegenError:
        if columns.derive:
            raise
    return None


def _described(feature: Feature) -> list[str]:
    counts, kind = profile(feature), feature.column.kind
    return [
        kind,
        f"{counts.distinct:,}",
        f"{len(feature.codes) - counts.present:,}",
        _values(feature),
    ]


def _features(
    raw: RawTable, chosen: selection.ColumnSelection, reading: ReadOptions
) -> tuple[dict[str, Feature], dict[str, RulegenError]]:
    """Return the columns that can be read, and the error of each that cannot."""
    read = {chosen.target: training.target_feature(raw, chosen, reading, LearnOptions())}
    errors = {}
    try:
        read.update(zip(chosen.features, features(raw, chosen, reading)))
    except RulegenError:
        for name in chosen.features:
            try:
                with holding_notes():
                    [read[name]] = features(raw, replace(chosen, features=[name]), reading)
            except RulegenError as error:
                errors[name] = error
    return read, errors


def _values(feature: Feature) -> str:
    """Summarise a column's values: its first categories, or its range and format."""
    column, values = feature.column, feature.values
    if not column.is_ordered or not len(values):
        first = column.arranged(values[:1000])[:5]
        return words.first_few([words.word(value)[:30] for value in first], 4)
    formats = [column.spelling.date_format, column.spelling.epoch, column.spelling.symbols]
    if column.spelling.decimal == ",":
        formats.append("decimal comma")
    low, high = map(show, values[[0, -1]].tolist())
    return f"{low} to {high}" + "".join(f" ({text})" for text in formats if text)
