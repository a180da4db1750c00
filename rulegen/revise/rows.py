"""New rows as a dataset with the columns, kinds and outcome of saved rules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from rulegen.db.saved import SavedRules
from rulegen.db.survey import survey_for_rules
from rulegen.db.table import DatabaseTable, open_table
from rulegen.db.urls import is_database
from rulegen.errors import RulegenError, holding_notes, note, quoted, some
from rulegen.formats.raw import RawTable, find_column
from rulegen.learner.algorithms import ALGORITHMS
from rulegen.learner.counting import also_read
from rulegen.learner.data.dataset import Dataset, MemoryDataset
from rulegen.learner.screening.derived import derived_features
from rulegen.model.columns.column import Column, loosely, matching
from rulegen.model.outcomes.base import Outcome
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region, When
from rulegen.model.rules.constraints import Constraints
from rulegen.model.rules.rule import Role
from rulegen.model.ruleset import RuleSet
from rulegen.options import DatabaseOptions, LearnOptions, ReadOptions
from rulegen.revise.cached_table import CachedTable, definition, remembered
from rulegen.scoring.inputs import read_for, saved_features, saved_response
from rulegen.table.features import NamedColumns, Table
from rulegen.table.partition import keys_of_columns
from rulegen.table.reading import features
from rulegen.table.selection import ROLES, ColumnSelection, markers_by_column, position_or_name


class NewRows(NamedTuple):
    source: str
    outcome: Outcome  # with any class that only they have
    dataset: Dataset
    # Gives the rows that lie in none of some regions, or None if none of them has an outcome.
    outside: Callable[[Sequence[Region]], Dataset | None]

    def with_columns(self, columns: Sequence[Column]) -> "NewRows":
        dataset = self.dataset.with_columns(columns)

        def outside(regions: Sequence[Region]) -> Dataset | None:
            rest = self.outside(regions)
            return dataset if rest is self.dataset else rest and rest.with_columns(columns)

        return self._replace(dataset=dataset, outside=outside)


def with_derived_features(rule_set: RuleSet, rows: NewRows) -> tuple[RuleSet, NewRows]:
    """Add the derived values that only the new rows suggest, such as a new word."""
    if ALGORITHMS[learn_options(rule_set).algorithm].textbook:
        return rule_set, rows
    if not (new := [c for c in derived_features(rows.dataset)[0] if c.name not in rule_set.column]):
        return rule_set, rows
    return replace(rule_set, columns=(*rule_set.columns, *new)), rows.with_columns(new)


def with_columns_of(
    rule_set: RuleSet, raw: RawTable, reading: ReadOptions, texts: Sequence[str]
) -> RuleSet:
    """Add a table's other columns that these texts may name. Nothing is learned from them."""
    outcome, wanted = rule_set.outcome, loosely(" ".join(texts))
    known = [*rule_set.column, outcome.target]
    names = [n for n in raw.cells if n and loosely(n) in wanted and not matching(n, known)]
    if not names:
        return rule_set
    markers = markers_by_column(rule_set.recipe.missing, raw.names)
    chosen = ColumnSelection(
        outcome.target, {}, names, {}, NamedColumns(), markers, {}, Constraints()
    )

    def infer() -> list[Column]:
        return [replace(feature.column, use="aside") for feature in features(raw, chosen, reading)]

    added = remembered(raw, (tuple(names), rule_set.recipe.missing, reading), infer)
    return replace(rule_set, columns=(*rule_set.columns, *added))


def values_in_texts(
    rule_set: RuleSet, raw: RawTable, reading: ReadOptions, texts: Sequence[str]
) -> list[Condition]:
    """Find the table's categories that stand in these texts, so that they need no quotes there."""
    text = " ".join(texts)
    stored = (c for c in rule_set.columns if c.kind == "nominal" and not c.formula)
    columns = [
        c for c in stored if loosely(c.name) in loosely(text) and matching(c.name, raw.names)
    ]

    def categories(column: Column) -> list[str]:
        def read() -> list[str]:
            feature = saved_features(raw, rule_set, reading, [column])[column.name]
            return list(feature.values.tolist())

        with holding_notes():  # they are given when the rows are counted
            return remembered(raw, (definition(column, rule_set), reading), read)

    return [
        Condition.among(column.name, [value for value in categories(column) if value in text])
        for column in columns
    ]


def learn_options(rule_set: RuleSet) -> LearnOptions:
    """Rules that were imported are refreshed by the default algorithm."""
    given = vars(rule_set.recipe) | {"simplify": not rule_set.tree}
    return LearnOptions.of(
        given if given["algorithm"] in ALGORITHMS else given | {"algorithm": None}
    )


@contextmanager
def new_rows(
    rule_set: RuleSet, data: Any, reading: ReadOptions, database: DatabaseOptions
) -> Iterator[NewRows]:
    if is_database(data, database):
        with open_table(data, database) as stored:
            yield _in_database(rule_set, stored, present(rule_set, list(stored.types), stored.name))
    else:
        raw = read_for(rule_set, data, reading)
        columns = present(rule_set, raw.names, raw.name)
        yield in_memory(
            rule_set, raw, reading, columns, _key_columns(rule_set, raw.names, raw.name)
        )


def _key_columns(rule_set: RuleSet, names: list[str], source: str) -> NamedColumns:
    """Find the group and time columns that the rules were learned with, among these names."""

    def find(wanted: str | int | None) -> str | None:
        if wanted is None:
            return None
        try:
            return position_or_name(wanted, names, source)
        except RulegenError:
            note(
                f"{source} has no column {quoted(wanted)}, so the test rows are chosen without that"
                " column."
            )
            return None

    group, time = rule_set.outcome.group or rule_set.recipe.group, rule_set.recipe.time
    return NamedColumns(group=find(group), time=find(time))


def present(rule_set: RuleSet, names: Sequence[str], source: str) -> list[Column]:
    """The rules' columns that a table has. One that they test or constrain must be there."""
    needed = {*rule_set.tests, *rule_set.constraints.directions, rule_set.constraints.first}
    earlier = [rule.when for rule in rule_set.baseline.rules] if rule_set.baseline else []
    earlier += [
        when
        for region in rule_set.history.decided_regions
        for when in (region.when, *region.unless)
    ]
    needed |= {test.column for when in earlier for test in when}
    needed.add(rule_set.task.value)
    for column in rule_set.sources_of(c for c in rule_set.columns if c.name in needed):
        find_column(column.name, names, source)
    if absent := [c.name for c in rule_set.columns if not (c.formula or matching(c.name, names))]:
        note(f"{source} has no column {some(absent)}, so no new rule can use it.")
    learned = (
        rule
        for rule in rule_set.rules
        if rule.role is Role.LEARNED and not rule_set.history.upholds_edit(rule)
    )
    inputs = {test.column for rule in learned for test in rule.when}
    inputs |= {*rule_set.constraints.directions, *filter(None, [rule_set.constraints.first])}
    return [
        replace(column, use="input") if column.name in inputs else column
        for column in rule_set.columns
        if not set(column.sources).intersection(absent)
    ]


def _no_outcomes(source: str, target: str) -> RulegenError:
    return RulegenError(
        f"{source}: the target {quoted(target)} has no values, so nothing can be learned from these"
        " rows. Give a table in which some rows have an outcome."
    )


def in_memory(
    rule_set: RuleSet,
    raw: RawTable,
    reading: ReadOptions,
    columns: Sequence[Column],
    named: NamedColumns = NamedColumns(),  # noqa: B008
    needs_outcomes: bool = True,
) -> NewRows:
    """Read a table for these rules. Counting their rows needs no outcomes, but learning does."""
    columns = list({c.name: c for c in (*also_read(rule_set, raw.names), *columns)}.values())
    target = rule_set.outcome.target
    name = raw.find(target) if needs_outcomes or matching(target, raw.names) else None
    kept = None
    if isinstance(raw, CachedTable) and not named.keys:
        kept = raw.encoded(rule_set, name, reading)
        response = kept.response
    else:
        raw, response = saved_response(raw, rule_set, name, reading)
    if needs_outcomes and not response.has_outcomes:
        raise _no_outcomes(raw.name, target)
    if name is None:
        note(f"{raw.name} has no column {quoted(target)}, so no row has an outcome.")
    dataset: MemoryDataset
    if kept:
        dataset = kept.dataset(rule_set, columns)
    else:
        read = saved_features(raw, rule_set, reading, columns)
        encoded = [
            replace(read[c.name], column=replace(read[c.name].column, use=c.use)) for c in columns
        ]
        keys = keys_of_columns(raw, named.keys, rule_set.columns, reading)
        table = Table(encoded, response, named, rule_set.constraints, keys)
        dataset = MemoryDataset(table.labelled())
    return NewRows(raw.name, response.outcome, dataset, dataset.outside)


def _in_database(rule_set: RuleSet, stored: DatabaseTable, columns: Sequence[Column]) -> NewRows:
    names, quote, target = list(stored.types), stored.db.dialect.identifier, rule_set.outcome.target
    roles = (getattr(rule_set.outcome, role) for role in ROLES)
    raw = (column.name for column in columns if not column.formula)
    keys = _key_columns(rule_set, names, stored.name).keys
    wanted = [*raw, target, *(n for n in roles if n and matching(n, names))]
    wanted += (name for name in keys.values() if not matching(name, wanted))
    keys = {key: find_column(name, wanted, stored.name) for key, name in keys.items()}
    named = NamedColumns(group=keys.get("group"), time=keys.get("time"))
    renamed = ", ".join(
        f"{quote(find_column(n, names, stored.name))} AS {quote(n)}" for n in dict.fromkeys(wanted)
    )
    table = DatabaseTable(
        stored.db, f"(SELECT {renamed} FROM {stored.rows})", stored.name, stored.typed
    )
    response = SavedRules(table, rule_set, target).response
    if not response.rows:
        raise _no_outcomes(table.name, target)
    binned = not ALGORITHMS[learn_options(rule_set).algorithm].textbook
    dataset = replace(survey_for_rules(response, rule_set, columns, binned), named=named)

    def passes(when: When) -> str:
        """SQL that gives 1 or 0, and never NULL."""
        tests = " AND ".join(dataset.columns[test.column].predicate(test) for test in when)
        return f"CASE WHEN {tests} THEN 1 ELSE 0 END" if when else "1"

    def outside(regions: Sequence[Region]) -> Dataset | None:
        inside = (
            " AND ".join([f"{passes(when)} = 1", *(f"{passes(other)} = 0" for other in unless)])
            for when, unless in regions
        )
        arms = " ".join(f"WHEN {region} THEN 1" for region in inside)
        rest = response.where(f"CASE WHEN 1 = 0 THEN 1 {arms} ELSE 0 END = 0")
        if not rest.rows or rest.volume == response.volume:
            return dataset if rest.rows else None
        with holding_notes():
            return replace(survey_for_rules(rest, rule_set, columns, binned), named=named)

    return NewRows(table.name, response.outcome, dataset, outside)
