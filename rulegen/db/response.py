"""The target of a table in a database, and its sums over groups of rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from rulegen.db.columns import EnumeratedColumn, StoredColumn, rule_number
from rulegen.db.connection import by_column
from rulegen.db.table import DatabaseTable
from rulegen.formats.raw import Array
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.ruleset import RuleSet
from rulegen.sql.expression import Expression
from rulegen.table import sums
from rulegen.table.response import by_group
from rulegen.table.sums import TAIL, Amounts, Extent, Span


@dataclass(frozen=True)
class Totals:
    """The SQL for adding up terms by class: a query selects `cells`, and groups by `y`."""

    cells: str
    names: str  # the names that `cells` gives them
    aggregates: str
    width: int  # the number of aggregates


@dataclass(frozen=True)
class StoredResponse:
    """The counterpart in SQL of `table.response.Response`, which gives the very same sums."""

    table: DatabaseTable
    outcome: Outcome
    labels: EnumeratedColumn | None  # whose values are positions among the classes
    amounts: Amounts  # as SQL expressions
    rows: int
    # The rows with no outcome, if there are any. They are not in `table`, nor among `rows`.
    unlabelled: "StoredResponse | None" = None

    @property
    def volume(self) -> int:
        """The number of rows, with or without an outcome."""
        return self.rows + (self.unlabelled.rows if self.unlabelled else 0)

    @property
    def all_rows(self) -> DatabaseTable:
        """The table with the rows that have no outcome too."""
        if not self.unlabelled:
            return self.table
        return self.table.joined_by(self.unlabelled.table) if self.rows else self.unlabelled.table

    def where(self, predicate: str) -> "StoredResponse":
        """Keep the rows that satisfy the predicate, with or without an outcome."""
        table = self.table.where(predicate)
        unlabelled = self.unlabelled and self.unlabelled.where(predicate)
        return replace(self, table=table, rows=table.count(), unlabelled=unlabelled)

    @property
    def slots(self) -> int:
        return len(self.outcome.classes) or 1

    def label(self, cell: Any) -> int:
        """Return the position among the classes of a cell of the target."""
        return int(self.labels.meaning[cell]) if self.labels else 0

    @cached_property
    def tails(self) -> tuple[list[float], list[float]]:
        """The lowest and the highest values, outermost first."""

        def end(order: str) -> list[float]:
            rows = self.table.db.rows(
                f"SELECT {self.amounts.value.text} AS rulegen_value, {self.table.row_count} FROM"
                f" {self.table.rows} ORDER BY 1 {order} LIMIT {TAIL}"
            )
            values = [value + 0.0 for value, count in rows for _ in range(min(int(count), TAIL))]
            return values[:TAIL]

        return end("ASC"), end("DESC")

    @cached_property
    def span(self) -> Span:
        span = Span() if self.amounts.value is None else Span.of(*self.tails, self.rows)
        if not self.outcome.exposure:
            return span
        [exposure] = self.table.row(f"SUM({self.amounts.size.text} * {self.table.row_count})")
        return span.over(exposure / self.rows)

    def _extents(self, terms: Sequence[Expression]) -> list[Extent]:
        if not terms:
            return []
        ends = ", ".join(f"MIN(NULLIF(t{j}, 0)), MAX(t{j})" for j in range(len(terms)))
        cells = ", ".join(f"{abs(term).text} AS t{j}" for j, term in enumerate(terms))
        [row] = self.table.db.rows(
            f"SELECT {ends} FROM (SELECT {cells} FROM {self.table.rows}) AS sizes"
        )
        return [Extent(low or 0.0, high or 0.0) for low, high in zip(row[::2], row[1::2])]

    def _totals(self, terms: Sequence[Expression]) -> Totals:
        """Return the SQL that sums the rows' counts, and these whole-number terms."""
        count = self.amounts.count
        if count is not None:
            terms = [count, *(term * count for term in terms)]
        names = [f"m{j}" for j in range(len(terms))]
        cells = [f"{self.labels.value if self.labels else 0} AS y"]
        cells += (f"{term.text} AS {name}" for term, name in zip(terms, names))
        aggregates = ["COUNT(*)"] if count is None else []
        aggregates += (f"SUM({name})" for name in names)
        return Totals(
            ", ".join(cells), ", ".join(["y", *names]), ", ".join(aggregates), len(aggregates)
        )

    @cached_property
    def fixed_point(self) -> tuple[Totals, list[float]]:
        """The SQL for the learner's sums, and the step of each."""
        amounts = self.amounts
        if self.outcome.weight and len(set(*self._extents([amounts.size]))) == 1:
            amounts = amounts._replace(size=None)  # equal weights change nothing
        terms = sums.learning_terms(self.outcome, amounts, self.span)
        steps = [sums.step(extent, self.rows) for extent in self._extents(terms)]
        return self._totals(list(map(sums.in_steps, terms, steps))), [1.0, *steps]

    def add_up(self, places: Any, cells: Sequence[Any], totals: Any, size: int) -> Array:
        """Total fetched groups as (terms, classes, positions). Several cells may be one class.

        Each group has a position, a cell of the target, and a number in each list of `totals`.
        """
        added = np.zeros((len(totals), self.slots, size), dtype=np.int64)
        labels = np.fromiter(map(cache(self.label), cells), np.intp, len(cells))
        for term, numbers in zip(added, totals):
            at = labels, np.asarray(places, dtype=np.intp)
            np.add.at(term, at, np.array(numbers, dtype=object).astype(np.int64))
        return added

    def _grouped(
        self, group: str, totals: Totals, wanted: Iterable[int]
    ) -> tuple[list[int], Array]:
        """Group by an expression. Return the groups that have rows or are wanted, and sums."""
        placed = f"SELECT {group} AS r, {totals.cells} FROM {self.table.rows}"
        query = f"SELECT r, y, {totals.aggregates} FROM ({placed}) AS placed GROUP BY r, y"
        keys, labels, *numbers = by_column(self.table.db.rows(query), 2 + totals.width)
        place = {key: j for j, key in enumerate(sorted({*wanted, *keys}))}
        with self.table.unchanged():
            added = self.add_up([place[key] for key in keys], labels, numbers, len(place))
        return list(place), added

    def sums(self) -> Array:
        """Return the learner's sums over the whole table."""
        return self._grouped("0", self.fixed_point[0], [0])[1].ravel()

    def sums_by(self, group: str, part: DatabaseTable) -> Array:
        """Return the learner's sums in a part of the table, for each value of an SQL expression."""
        groups, added = replace(self, table=part)._grouped(group, self.fixed_point[0], ())
        return added.reshape(len(added) * self.slots, len(groups))

    def tally(self, rule_set: RuleSet, columns: Mapping[str, StoredColumn]) -> list[Statistics]:
        """Return the statistics of the rows that each rule and fallback answers."""
        every = range(len(rule_set.all_rules))
        return list(self.tally_by(rule_number(rule_set, columns), every).values())

    def tally_by(self, group: str, wanted: Iterable[int] = ()) -> dict[int, Statistics]:
        """Return the exact statistics for each value of an SQL expression."""
        if not self.unlabelled:
            return self._tally_labelled(group, wanted)
        labelled = self._tally_labelled(group, ()) if self.rows else {}
        unlabelled = self.unlabelled.tally_by(group, [*wanted, *labelled])
        return {
            key: labelled.get(key, self.outcome.empty).with_unlabelled(counted)
            for key, counted in unlabelled.items()
        }

    def _tally_labelled(self, group: str, wanted: Iterable[int]) -> dict[int, Statistics]:
        terms = sums.terms(self.outcome, self.amounts, self.span.centre)
        split = [list(sums.pieces(*pair, self.rows)) for pair in zip(terms, self._extents(terms))]
        totals = self._totals([piece for pieces in split for piece, _ in pieces])
        groups, added = self._grouped(group, totals, wanted)
        piece_sums = iter(added.astype(object))  # the counts, and then each term's pieces in turn
        exact = [next(piece_sums)]
        exact += (sum(next(piece_sums) * step for _, step in pieces) for pieces in split)
        return dict(zip(groups, by_group(self.outcome, np.array(exact).swapaxes(1, 2))))

    def totals_of(
        self,
        terms: Callable[[Amounts, Any], list[Any]],
        rule_set: RuleSet,
        columns: Mapping[str, StoredColumn],
    ) -> list[float]:
        """Sum terms that are computed from each row's amounts and its predicted value."""
        value = self.amounts.value
        arms = " ".join(
            f"WHEN {j} THEN {value.double(r.then)}" for j, r in enumerate(rule_set.all_rules)
        )
        answer = Expression(f"CASE ({rule_number(rule_set, columns)}) {arms} END", value.dialect)
        listed = ", ".join(f"SUM({term.text})" for term in terms(self.amounts, answer))
        return list(map(float, self.table.row(listed)))
