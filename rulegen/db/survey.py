"""The first look at a database table: its target, and each column's kind and bins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rulegen.db.amounts import stored_response
from rulegen.db.columns import StoredColumn
from rulegen.db.dataset import DatabaseDataset
from rulegen.db.engines import ENGINES
from rulegen.db.quantiles import described, find_bins
from rulegen.db.response import StoredResponse
from rulegen.db.table import MOST_CELLS, DatabaseTable
from rulegen.errors import RulegenError, note, progress, quoted
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.data.dataset import Profile
from rulegen.learner.data.histograms import Bins
from rulegen.model.columns.column import Column, Spelling
from rulegen.model.columns.formulas import Formula
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, LearnOptions, ReadOptions
from rulegen.table import hints, selection, training
from rulegen.table.constraints import checked_constraints
from rulegen.table.features import Named
from rulegen.table.moments import as_epoch, holds_times, may_be_epoch
from rulegen.table.reading import features


def _check_engine(table: DatabaseTable) -> None:
    if not table.db.engine.row_hash:
        *others, last = (engine.name for engine in ENGINES if engine.row_hash)
        raise RulegenError(
            f"rulegen learns inside {', '.join(others)} and {last}, not {table.db.engine.name}."
            " Export the table to a file."
        )


def survey_for(
    response: StoredResponse, rule_set: RuleSet, columns: Sequence[Column], binned: bool
) -> DatabaseDataset:
    """For saved rules, whose columns keep their kinds."""
    _check_engine(response.table)
    derived, columns = [c for c in columns if c.formula], [c for c in columns if not c.formula]
    chosen = selection.Chosen(
        rule_set.outcome.target,
        {},
        [column.name for column in columns],
        {column.name: column.kind for column in columns},
        Named(),
        {column.name: column.spelling.missing for column in columns},
        {column.name: column.order for column in columns if column.order},
        rule_set.constraints,
        uses={column.name: column.use for column in columns},
    )
    patterns = (column.spelling.date_format for column in columns)
    reading = ReadOptions(date_format=next(filter(None, patterns), None))
    numbers = (own for own in columns if response.table.kind(own.name) != "date")
    epochs = {own.name: own for own in numbers if own.spelling.epoch}
    return _columns(response, chosen, reading, binned, epochs).with_columns(derived)


def survey(
    table: DatabaseTable, given: ColumnOptions, reading: ReadOptions, options: LearnOptions
) -> DatabaseDataset:
    _check_engine(table)
    progress("surveying the columns")
    chosen = selection.choose(given, options, list(table.types), table.name)
    response = stored_response(
        table,
        chosen.target,
        chosen.roles,
        lambda cells: training.target_feature(cells, chosen, reading, options),
        lambda target, rows: training.outcome_of(target, rows, chosen, given, options),
    )
    if not response.outcome.classes:
        training.note_wild_values(response.outcome, response.span, *response.tails)
    binned = not find_algorithm(options.algorithm).textbook
    dataset = _columns(response, chosen, reading, binned, dict(_epochs(table, chosen)))
    dataset = dataset.with_columns(chosen.derived(own.column for own in dataset.profiles))
    values = ((bins.column, bins.low) for bins in dataset.bins.values())
    found = checked_constraints(chosen.constraints, chosen.by_wildcard, response.outcome, values)
    return replace(dataset, constraints=found)


def _native(table: DatabaseTable, chosen: selection.Chosen, name: str) -> Column:
    spelling = Spelling(chosen.markers(name))
    return Column(name, table.kind(name), spelling, use=chosen.uses.get(name, "input"))


def _epochs(table: DatabaseTable, chosen: selection.Chosen) -> Iterator[tuple[str, Column]]:
    """The numbers that stand for dates."""
    for name in filter(may_be_epoch, chosen.features):
        if table.kind(name) == "numeric" and name not in chosen.kinds:
            value = table.ordered(column := _native(table, chosen, name), name).value
            [(low, high)] = table.db.rows(f"SELECT MIN({value}), MAX({value}) FROM {table.rows}")
            if low is not None and (found := as_epoch(column, low, high)):
                yield name, found


def _columns(
    response: StoredResponse,
    chosen: selection.Chosen,
    reading: ReadOptions,
    binned: bool,
    epochs: Mapping[str, Column],
) -> DatabaseDataset:
    table = response.table
    ordered = {
        name: epochs.get(name) or _native(table, chosen, name)
        for name in chosen.features
        if name in epochs
        or (table.kind(name) in ("numeric", "date") and chosen.kinds.get(name) != "nominal")
    }
    timed = {n for n in ordered if n in epochs or table.types[n].startswith("timestamp")}
    stored: dict[str, StoredColumn] = {}
    bins: dict[str, Bins] = {}
    profiles: dict[str, Profile] = {}

    # The other columns' distinct cells are fetched, and read as a file's are.
    for name, rows in table.distinct([n for n in chosen.features if n not in ordered]).items():
        if len(rows) > MOST_CELLS:
            note(
                f"Left out {quoted(name)}: over {MOST_CELLS:,} values. If they are numbers or"
                " dates, convert them in a --query. Text can be searched with --derive."
            )
            column = replace(_native(table, chosen, name), use="aside")
            profiles[name] = Profile(column, len(rows), response.rows, None)
            continue
        raw, alone = table.as_table(name, rows), replace(chosen, features=[name])
        [feature] = features(raw, alone, reading)
        if feature.column.is_ordered:
            ordered[name] = feature.column
            timed |= {name} if feature.hours else set()
            continue
        meaning = dict(zip(rows, feature.cells()))
        stored[name] = table.enumerated(feature.column, name, meaning)
        bins[name] = Bins.of_values(feature.column, feature.values)
        present = sum(n for cell, n in rows.items() if meaning[cell] is not None)
        profiles[name] = Profile(
            feature.column, len(feature.values), present, None, holds_times(feature)
        )

    compared = {name: table.ordered(column, name) for name, column in sorted(ordered.items())}
    for name, found in find_bins(table, compared, binned).items():
        column = _guarded(table, ordered[name], sum(own.rows for own in found) < response.rows)
        bins[name], profiles[name] = described(column, compared[name], found)
        if name in timed:
            profiles[name] = replace(profiles[name], has_clock=_has_hours(table, column))
        sizes = [own.rows for own in found]
        hints.sentinel_hint(
            column, bins[name].low, bins[name].high, sizes.__getitem__, response.rows
        )
    in_order = [profiles[name] for name in chosen.features if name in profiles]
    return DatabaseDataset(
        table,
        stored | compared,
        bins,
        in_order,
        response,
        response.sums(),
        chosen.named,
        chosen.constraints,
        binned,
    )


def _has_hours(table: DatabaseTable, column: Column) -> bool:
    hours = Column.derived("", Formula("hour", (column.name,)))
    hour = table.derived(hours, {column.name: (column, column.name)}).value
    return bool(table.db.rows(f"SELECT MAX({hour}) > MIN({hour}) FROM {table.rows}")[0][0])


def _guarded(table: DatabaseTable, column: Column, has_blanks: bool) -> Column:
    has_nan = has_blanks and column.kind == "numeric" and table.has_nan(column.name)
    return column.spelt(guards=("nan",)) if has_nan else column
