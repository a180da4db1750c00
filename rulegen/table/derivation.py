"""Compute a derived column for all the rows of a table."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np

from rulegen.errors import RulegenError, quoted
from rulegen.formats.raw import Array
from rulegen.model.columns.column import Column, as_operand
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import View
from rulegen.model.columns.terms import Day
from rulegen.table.cells import UnreadableCell
from rulegen.table.features import LARGEST, Feature, feature_of, of_numbers


class Deriver:
    """Computes derived columns from these features, and reuses operands between them."""

    def __init__(self, features: Mapping[str, Feature]) -> None:
        self._features = features
        self._operand_cache: dict[tuple[str, View], tuple[list[Any], Array]] = {}

    def __call__(self, column: Column) -> Feature:
        assert column.formula
        if not column.formula.operator.binding:
            return self._value_by_value(column, column.formula)
        with np.errstate(all="ignore"):
            numbers = column.formula.fold(self._for_each_row, self._on_arrays)
        sources = (self._features[name] for name in column.sources)
        # Infinity minus infinity gives NaN, which SQL must then turn into NULL.
        has_infinity = any(
            f.column.kind == "numeric" and LARGEST in np.abs(f.values) for f in sources
        )
        return of_numbers(
            column.with_spelling(guards=("nan",)) if has_infinity else column, numbers
        )

    def _operands(self, name: str, view: View) -> tuple[list[Any], Array]:
        """Return a column's distinct values in this view, missing last, and each row's code."""
        if (name, view) not in self._operand_cache:
            feature = self._features[name]
            if view == "clock" and feature.column.kind == "date":
                if not feature.hours:
                    raise RulegenError(
                        f"The times in {quoted(name)} cannot be read. Write them as in 17:30."
                    )
                feature = feature.hours
            values = [*feature.values.tolist(), None]
            if view == "clock" and feature.column.kind == "nominal":
                values = _hours(feature.column, values)
            self._operand_cache[name, view] = (
                [as_operand(value, view) for value in values],
                feature.codes,
            )
        return self._operand_cache[name, view]

    def _value_by_value(self, column: Column, formula: Formula) -> Feature:
        """Apply a one-column operator to each distinct value, rather than to each row."""
        name, *pieces = formula.operands
        operands, codes = self._operands(str(name), formula.operator.takes[0])
        if (
            column.kind == "boolean"
        ):  # a fast path, since word searches are many and test many values
            results = map(formula.operator.meaning, operands, *map(repeat, pieces))
            truths = np.array([False, True], dtype=object)
            by_value = Feature(column, truths, np.fromiter(results, np.uint8, len(operands)))
        else:
            by_value = feature_of(column, [formula.result([value, *pieces]) for value in operands])
        return replace(by_value, codes=by_value.codes.take(codes)).take(slice(None))

    def _for_each_row(self, operand: Any, view: View) -> Any:
        """Return a constant, or a column's value in every row, with NaN for missing."""
        if not isinstance(operand, str):
            return np.float64(operand)
        if view == "number":
            feature = self._features[operand]
            values = np.where(np.abs(feature.values) == LARGEST, feature.values * 2, feature.values)
            return np.append(values, np.nan).take(feature.codes)
        operands, codes = self._operands(operand, view)
        if view == "date":
            days = np.array([*operands[:-1], [np.nan] * len(Day._fields)])
            return Day(*(part.take(codes) for part in days.T))
        return np.array(operands, dtype=float).take(codes)

    @staticmethod
    def _on_arrays(formula: Formula, operands: list[Any]) -> Any:
        result = formula.operator.meaning(*operands)
        return np.where(operands[1] == 0, np.nan, result) if formula.key == "over" else result


def _hours(column: Column, texts: list[Any]) -> list[Any]:
    try:
        return list(map(column.hour, texts))
    except RulegenError as error:
        raise UnreadableCell(f"The {error}") from None
