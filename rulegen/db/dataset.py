"""A table inside a database, as something to learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulegen.data import training
from rulegen.data.raw import Reading
from rulegen.data.scoring import class_positions
from rulegen.data.table import Feature, Table, feature_of
from rulegen.db.counting import DatabaseCounter
from rulegen.db.saved import tally
from rulegen.db.stored import COLUMNS_A_QUERY, MOST_LISTED, Listed, Measured, Source, Stored
from rulegen.errors import RulegenError, note, plural, progress, quoted
from rulegen.learner.counter import BUCKETS, Domain, Profile
from rulegen.model.columns import Column, Label
from rulegen.model.conditions import Condition
from rulegen.model.rules import Counts, RuleSet

SAMPLE = 50_000
HASHES = {
    "DuckDB": "hash({}) % 1000003",
    "PostgreSQL": "abs(CAST(hashtext(CAST(ROW({}) AS text)) AS bigint)) % 1000003",
    "Spark": "pmod(xxhash64({}), 1000003)",
}


@dataclass(frozen=True)
class DatabaseDataset:
    source: Source
    stored: Mapping[str, Stored]
    domains: Mapping[str, Domain]
    profiles: Sequence[Profile]
    labels: Listed  # whose values are positions in `classes`
    label_rows: Mapping[Any, int]
    target: str
    classes: tuple[Label, ...]
    target_by_default: bool
    insisted: frozenset[str]

    @property
    def totals(self) -> Any:
        totals = np.zeros(len(self.classes), dtype=np.int64)
        for cell, rows in self.label_rows.items():
            if (label := self.labels.read(cell)) is not None:
                totals[label] += rows
        return totals

    def narrowed(
        self, keep: Sequence[str], classes: tuple[Label, ...], position: Sequence[int]
    ) -> "DatabaseDataset":
        meaning = {
            cell: None if j is None else position[j] for cell, j in self.labels.meaning.items()
        }
        profiles = [profile for profile in self.profiles if profile.column.name in keep]
        return replace(
            self, profiles=profiles, classes=classes, labels=replace(self.labels, meaning=meaning)
        )

    def counter(self, bucketed: bool) -> DatabaseCounter:
        """`bucketed` was settled when the columns were surveyed."""
        domains = [self.domains[profile.column.name] for profile in self.profiles]
        return DatabaseCounter(self.source, self.stored, self.labels, domains, self.totals)

    def sample(self) -> Table:
        """Equal rows are drawn together, by a hash of their cells, so order has no say."""
        columns = [self.stored[profile.column.name] for profile in self.profiles]
        rows, db = int(self.totals.sum()), self.source.db
        if rows > SAMPLE:
            note(f"Choosing on a sample of about {SAMPLE:,} rows. The figures count all {rows:,}.")
        names = ", ".join(f"v{j}" for j in range(len(columns) + 1))
        values = ", ".join(
            f"{stored.value} AS v{j}" for j, stored in enumerate([*columns, self.labels])
        )
        copies = (
            f"FLOOR(COUNT(*) * {min(1.0, SAMPLE / rows):e} + {HASHES[db.engine].format(names)} /"
            " 1000003.0)"
        )
        grouped = (
            f"SELECT {names}, {copies} AS n FROM (SELECT {values} FROM {self.source.rows}) AS cells"
            f" GROUP BY {names}"
        )
        found = [
            row
            for row in db.stream(f"SELECT * FROM ({grouped}) AS drawn WHERE n > 0")
            for _ in range(int(row[-1]))
        ]
        with self.source.unchanged():
            features = [
                feature_of(p.column, [s.read(row[j]) for row in found])
                for j, (p, s) in enumerate(zip(self.profiles, columns))
            ]
            labels = np.array([self.labels.read(row[-2]) for row in found], dtype=np.intp)
        return Table(features, self.target, self.classes, labels)

    def tally(self, rule_set: RuleSet) -> list[Counts]:
        counts = tally(self.source, rule_set, self.stored, self.labels, len(self.classes))
        if (np.sum(counts, axis=0) != self.totals).any():
            raise self.source.changed()
        return counts

    def confirm(self, rule_set: RuleSet) -> None:
        """Count the rules once more, which shows a change in rows that no late level read."""
        _, position = class_positions(rule_set, self.classes, self.source.name)
        counts = self.narrowed((), rule_set.classes, position).tally(rule_set)
        if counts[: len(rule_set.rules)] != [rule.counts for rule in rule_set.rules]:
            raise self.source.changed()


def survey(
    source: Source, selection: training.Selection, reading: Reading, bucketed: bool
) -> DatabaseDataset:
    if source.db.engine not in HASHES:
        raise RulegenError(
            f"rulegen learns inside DuckDB, PostgreSQL and Spark, not {source.db.engine}. Export"
            " the table to a file."
        )
    progress("surveying the columns")
    chosen = training.choose(selection, list(source.types), source.name)
    labels, label_rows, classes = _target(source, chosen, selection)
    native = {
        n
        for n in chosen.features
        if source.kind(n) in ("numeric", "date") and chosen.kinds.get(n) != "nominal"
    }
    cells = source.distinct([name for name in chosen.features if name not in native])
    columns = {name: Column(name, source.kind(name), selection.markers) for name in native}
    stored: dict[str, Stored] = {}
    domains: dict[str, Domain] = {}
    profiles: dict[str, Profile] = {}
    for name, rows in cells.items():
        if len(rows) > MOST_LISTED:
            note(
                f"Left out {quoted(name)}: over {MOST_LISTED:,} values. If they are numbers or"
                " dates, convert them in a --query."
            )
            continue
        raw = source.as_table(name, rows)
        [feature] = training.features(
            raw, replace(chosen, features=[name]), selection.markers, reading
        )
        if Domain(feature.column, feature.values, feature.values).ordered:
            columns[name] = feature.column
            continue
        meaning = _meaning(feature, rows)
        stored[name] = source.listed(feature.column, name, meaning)
        domains[name] = Domain(feature.column, feature.values, feature.values)
        present = sum(n for cell, n in rows.items() if meaning[cell] is not None)
        profiles[name] = Profile(feature.column, len(feature.values), present, None)
    measured = {name: source.measured(column, name) for name, column in sorted(columns.items())}
    for name, buckets in _buckets(source, measured, bucketed).items():
        domains[name], profiles[name] = _domain(columns[name], measured[name], buckets)
    ordered = [profiles[name] for name in chosen.features if name in profiles]
    return DatabaseDataset(
        source,
        stored | measured,
        domains,
        ordered,
        labels,
        label_rows,
        chosen.target,
        classes,
        selection.target is None,
        chosen.insisted,
    )


def _meaning(feature: Feature, cells: Mapping[Any, int]) -> dict[Any, Any]:
    return dict(zip(cells, feature.cells()))


def _target(
    source: Source, chosen: training.Chosen, selection: training.Selection
) -> tuple[Listed, dict[Any, int], tuple[Label, ...]]:
    """Also keeps the source's later queries to the rows that have a class."""
    name = chosen.target
    rows = source.distinct([name])[name]
    feature = training.target_feature(
        source.as_table(name, rows), name, selection.markers, chosen.kinds.get(name)
    )
    if not len(feature.values):
        raise RulegenError(
            f"{source.name} has no rows with a value for {quoted(name)}. Name another --target."
        )
    classes, meaning = training.classes_of(feature), _meaning(feature, rows)
    known = sum(n for cell, n in rows.items() if meaning[cell] is not None)
    training.check_target(name, classes, known, selection.target is None)
    position = {label: j for j, label in enumerate(feature.values.tolist())}
    labels = source.listed(
        feature.column, name, {cell: position.get(value) for cell, value in meaning.items()}
    )
    [(everything,)] = source.db.rows(f"SELECT COUNT(*) FROM {source.rows}")
    if everything > known:
        note(
            f"{source.name}: left out {plural(everything - known, 'row')} with no value for"
            f" {quoted(name)}."
        )
        source.rows = (
            f"(SELECT * FROM {source.rows} WHERE {labels.predicate(Condition(name))}) AS"
            " source_rows"
        )
    return labels, rows, classes


def _buckets(
    source: Source, columns: Mapping[str, Measured], bucketed: bool
) -> dict[str, list[Sequence[Any]]]:
    """For each bucket: its lowest and highest value, and its values, rows and fractions."""
    found: dict[str, list[Sequence[Any]]] = {name: [] for name in columns}
    for kind in ("numeric", "date"):
        names = [name for name, stored in columns.items() if stored.field.column.kind == kind]
        rounded_up = f"(seen * {BUCKETS} + present - 1)"
        bucket = (
            f"CASE WHEN size <= {BUCKETS} THEN seen ELSE {rounded_up} - {rounded_up} % present END"
            if bucketed
            else "seen"
        )
        fractions = (
            "SUM(CASE WHEN ABS(v) < 1e15 AND v = FLOOR(v) THEN 0 ELSE 1 END)"
            if kind == "numeric"
            else "1"
        )
        for first in range(0, len(names), COLUMNS_A_QUERY):
            parts = (
                f"SELECT {j}, MIN(v), MAX(v), COUNT(*), SUM(n), {fractions} FROM (SELECT v, n,"
                " SUM(n) OVER (ORDER BY v ROWS UNBOUNDED PRECEDING) AS seen, SUM(n) OVER () AS"
                " present, COUNT(*) OVER () AS size FROM (SELECT v, COUNT(*) AS n FROM (SELECT"
                f" {columns[name].value} AS v FROM {source.rows}) AS cells WHERE v IS NOT NULL"
                f" GROUP BY v) AS counted) AS ranked GROUP BY {bucket}"
                for j, name in enumerate(names[first : first + COLUMNS_A_QUERY], first)
            )
            for j, *row in source.db.stream("\nUNION ALL ".join(parts)):
                found[names[j]].append(row)
    return found


def _domain(
    column: Column, stored: Measured, buckets: list[Sequence[Any]]
) -> tuple[Domain, Profile]:
    buckets = sorted(buckets, key=lambda row: row[0])
    kind = float if column.kind == "numeric" else object
    low, high = (np.array([stored.read(row[j]) for row in buckets], dtype=kind) for j in (0, 1))
    distinct, present, fractions = (int(sum(row[j] for row in buckets)) for j in (2, 3, 4))
    span = float(high[-1] - low[0]) if buckets and not fractions else None
    return Domain(column, low, low if distinct == len(low) else high), Profile(
        column, distinct, present, span
    )
