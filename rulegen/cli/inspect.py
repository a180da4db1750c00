"""rulegen inspect"""

from dataclasses import replace
from typing import Any

from rulegen.cli import terminal
from rulegen.errors import RulegenError, note, plural, quietly
from rulegen.formats import sources
from rulegen.formats.raw import Raw
from rulegen.learner.dataset import profile
from rulegen.learner.screening import id_like
from rulegen.model import words
from rulegen.model.columns import show
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.report import layout
from rulegen.table import hints, selection, training
from rulegen.table.features import Feature


def run(data: str, given: dict[str, Any]) -> None:
    reading, columns = ReadOptions.of(given), ColumnOptions.of(given)
    raw = sources.read(data, reading)
    hints.header_hint(raw)
    chosen = selection.choose(columns, LearnOptions(), raw.names, raw.name)
    found = _features(raw, chosen, reading)
    rows = [["#", "Column", "Kind", "Distinct", "Missing", "Values", "Use"]]
    for number, name in enumerate(raw.names, 1):
        feature, cells = found.get(name), ["", "", "", ""]
        use = "left out: " + ("not in --only" if columns.only else "--ignore")
        if name not in raw.cells:
            use = "left out: shares its name"
        elif isinstance(feature, Feature):
            hints.value_hints(feature, raw)
            seen = profile(feature)
            cells = [
                feature.column.kind,
                f"{seen.distinct:,}",
                f"{len(raw) - seen.present:,}",
                _values(feature),
            ]
            reason = None if name in chosen.named else id_like(seen)
            use = f"left out: looks {reason}" if reason else ""
            use = (
                "of no use: never varies" if seen.distinct + (seen.present < len(raw)) < 2 else use
            )
        elif feature:
            use = "cannot be read"
        if name == chosen.target:
            use = words.target("target", columns.target is None)
        rows.append([str(number), words.word(name), *cells, use])
    table = layout.table(rows, (1, 2, 5, 6), 5, terminal.width())
    terminal.show(
        "\n".join(
            [f"{plural(len(raw), 'row')}, {plural(len(raw.names), 'column')}.", "", *table, ""]
        )
    )
    if faults := [fault for fault in found.values() if isinstance(fault, RulegenError)]:
        for fault in faults[:-1]:
            note(f"Error: {fault}")
        raise faults[-1]


def _features(
    raw: Raw, chosen: selection.Chosen, reading: ReadOptions
) -> dict[str, Feature | RulegenError]:
    """One column that cannot be read does not hide the others."""
    target = chosen.target
    found: dict[str, Feature | RulegenError] = {
        target: training.target_feature(raw, chosen, reading, LearnOptions())
    }
    try:
        return found | dict(zip(chosen.features, selection.features(raw, chosen, reading)))
    except RulegenError:
        for name in chosen.features:
            try:
                with quietly():
                    [found[name]] = selection.features(
                        raw, replace(chosen, features=[name]), reading
                    )
            except RulegenError as error:
                found[name] = error
    return found


def _values(feature: Feature) -> str:
    column, values = feature.column, feature.values
    if not column.is_ordered or not len(values):
        return words.first_few([words.word(value)[:30] for value in values[:5]], 4)
    spelt = [column.spelling.date_format, column.spelling.symbols]
    if column.spelling.decimal == ",":
        spelt.append("decimal comma")
    low, high = map(show, values[[0, -1]].tolist())
    return f"{low} to {high}" + "".join(f" ({text})" for text in spelt if text)
