"""Read a database table's target, counts and weights, and leave out the rows that do not count."""

from collections.abc import Callable, Mapping
from typing import Any

from rulegen.db.columns import StoredColumn
from rulegen.db.response import StoredResponse
from rulegen.db.table import DatabaseTable
from rulegen.errors import RulegenError, holding_notes, quoted
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import Column
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import without_target
from rulegen.model.predicates.conditions import Condition
from rulegen.options import ReadOptions
from rulegen.sql.expression import Expression
from rulegen.table.amounts import (
    LARGEST_AMOUNT,
    LEAST_SIZE,
    check_total,
    note_unlabelled,
    number_feature,
    refuse_amount,
    report_zero_rows,
    weight_for_blanks,
)
from rulegen.table.codes import FEW_VALUES
from rulegen.table.features import Feature
from rulegen.table.sums import Amounts


def stored_response(
    table: DatabaseTable,
    name: str,
    roles: Mapping[str, str],
    read: Callable[[RawTable], Feature],
    outcome_of: Callable[[Feature, int], Outcome],
    saved: Outcome | None = None,
) -> StoredResponse:
    """Read the target, and restrict the table to the rows that have one and that count.

    `read` turns the target's distinct cells into a feature, as it would a file's. `outcome_of`
    chooses the outcome from that feature and the number of rows. The rows with no value are
    kept apart in the response. Only with the outcome of `saved` rules may that be all of them.
    """

    def distinct() -> tuple[Feature, dict[Any, Any]]:
        """Return the target's feature, and the value of each distinct cell."""
        cells = table.distinct([name])[name]
        feature = read(table.as_table(name, cells))
        return feature, dict(zip(cells, feature.cells()))

    feature, values = distinct()
    if not len(feature.values):
        if saved:
            return without_outcomes(table, roles, saved)
        raise _no_values(table, name)
    if feature.column.kind == "numeric" and len(feature.values) > FEW_VALUES:
        column: StoredColumn = table.ordered(feature.column, name)
    else:
        column = table.enumerated(feature.column, name, values)
    has_value = column.predicate(Condition(name))
    all_rows, rows = table.row(f"COUNT(*), COUNT(CASE WHEN {has_value} THEN 1 END)")
    if all_rows == rows:
        amounts, others = stored_sizes(table, roles), None
    else:
        note_unlabelled(table.name, name, all_rows - rows)
        is_unlabelled = f"CASE WHEN {has_value} THEN 1 ELSE 0 END = 0"
        amounts = stored_sizes(table, roles, is_unlabelled)
        others = table.where(is_unlabelled)
        table.keep(has_value)
    if roles:
        with holding_notes():
            (feature, values), rows = distinct(), table.count()
        if not rows:
            raise _no_values(table, name)

    outcome, labels = outcome_of(feature, rows), None
    if outcome.classes:
        positions = {cell: outcome.position(v) for cell, v in values.items() if v is not None}
        labels = table.enumerated(feature.column, name, positions)
    else:
        role = "events" if outcome.exposure else "value"
        numbers = _numbers(table, feature.column, name)
        amounts = amounts._replace(value=_checked(table, role, numbers, name))
    amounts = with_weights(amounts, outcome, table)
    unlabelled = _only_counted(others, amounts, outcome) if others else None
    return StoredResponse(table, outcome, labels, amounts, rows, unlabelled)


def _no_values(table: DatabaseTable, name: str) -> RulegenError:
    return RulegenError(
        f"{table.name} has no rows with a value for {quoted(name)}. Name another"
        f" {option_name('target')}.",
        "target",
    )


def without_outcomes(
    table: DatabaseTable, roles: Mapping[str, str], outcome: Outcome
) -> StoredResponse:
    """Return the response of a table in which no row has an outcome."""
    roles = {role: name for role, name in roles.items() if role != "exposure"}
    amounts = with_weights(stored_sizes(table, roles), outcome, table)
    unlabelled = _only_counted(table, amounts, outcome)
    return StoredResponse(table.where("1 = 0"), outcome, None, amounts, 0, unlabelled)


def _only_counted(table: DatabaseTable, amounts: Amounts, outcome: Outcome) -> StoredResponse:
    sizes = Amounts(amounts.count, amounts.size if outcome.weight else None)
    return StoredResponse(table, without_target(outcome), None, sizes, table.count())


def with_weights(amounts: Amounts, outcome: Outcome, table: DatabaseTable) -> Amounts:
    """Give each row a weight of 1, where saved rules are weighted and this table is not."""
    if not outcome.weight or amounts.size is not None:
        return amounts
    dialect = table.db.dialect
    return amounts._replace(size=Expression(f"CAST(1 AS {dialect.double})", dialect))


def stored_sizes(
    table: DatabaseTable, roles: Mapping[str, str], is_unlabelled: str | None = None
) -> Amounts:
    """Return SQL for each row's count, weight or exposure, and drop the rows where one is 0.

    `is_unlabelled` is SQL for the rows with no outcome, which need no exposure and no weight.
    """
    amounts: dict[str, Expression] = {}
    for role, name in sorted(roles.items()):  # counts come first, as the mean weight needs them
        column = Column(name, "numeric")
        if table.kind(name) != "numeric":
            cells = table.as_table(name, table.distinct([name])[name])
            column = number_feature(cells, name, (), ReadOptions()).column
        numbers = _numbers(table, column, name)
        if is_unlabelled and role != "count":
            is_excused, size = is_unlabelled, 1.0
            if role == "weight":
                is_excused += f" AND {numbers.text} IS NULL"
                size = _weight_for_blanks(table, name, numbers, amounts.get("count"), is_excused)
            filled = f"CASE WHEN {is_excused} THEN {numbers.double(size)} ELSE {numbers.text} END"
            numbers = Expression(filled, numbers.dialect)
        _checked(table, role, numbers, name)
        amounts["count" if role == "count" else "size"] = numbers
        is_positive = f"{numbers.text} >= {numbers.double(LEAST_SIZE)}"
        rows, kept, total = table.row(
            f"COUNT(*), COUNT(CASE WHEN {is_positive} THEN 1 END), SUM({numbers.text})"
        )
        if kept < rows:
            report_zero_rows(table.name, role, name, rows - kept, rows)
            table.keep(is_positive)
        if role == "count":
            check_total(table.name, name, total or 0)
    if "count" in amounts:
        table.row_count = amounts["count"].text
    return Amounts(**amounts)


def _weight_for_blanks(
    table: DatabaseTable, name: str, weights: Expression, counts: Expression | None, is_blank: str
) -> float:
    least, largest = weights.double(LEAST_SIZE), weights.double(LARGEST_AMOUNT)
    has_weight = f"{weights.text} BETWEEN {least} AND {largest}"
    count = "1" if counts is None else f"({counts.text})"
    blanks, total, rows = table.row(
        f"COUNT(CASE WHEN {is_blank} THEN 1 END),"
        f" SUM(CASE WHEN {has_weight} THEN ({weights.text}) * {count} END),"
        f" SUM(CASE WHEN {has_weight} THEN {count} END)"
    )
    return weight_for_blanks(table.name, name, blanks, float(total or 0), float(rows or 0))


def _numbers(table: DatabaseTable, column: Column, name: str) -> Expression:
    return Expression(table.ordered(column, name).value, table.db.dialect)


def _checked(table: DatabaseTable, role: str, numbers: Expression, name: str) -> Expression:
    """Return a column's numbers, or refuse one that cannot serve in this role."""
    low = -LARGEST_AMOUNT if role == "value" else 0
    valid = f"{numbers.text} BETWEEN {numbers.double(low)} AND {numbers.double(LARGEST_AMOUNT)}"
    if role == "count":
        valid += f" AND {numbers.text} = {numbers.round().text}"
    query = f"SELECT {numbers.text} FROM {table.rows} WHERE CASE WHEN {valid} THEN 0 ELSE 1 END = 1"
    for (number,) in table.db.rows(f"{query} LIMIT 1"):
        refuse_amount(table.name, role, name, number)
    return numbers
