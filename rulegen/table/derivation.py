"""Work out a derived value for all the rows of a table."""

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
from rulegen.table.features import CORRECT_IT, LARGEST, Feature, feature_of, of_numbers


class Deriver:
    def __init__(self, features: Mapping[str, Feature]) -> None:
        self._features = features
        self._known: dict[tuple[str, View], tuple[list[Any], Array]] = {}

    def __call__(self, column: Column) -> Feature:
        assert column.formula
        if not column.formula.operator.binding:
            return self._value_by_value(column, column.formula)
        with np.errstate(all="ignore"):
            numbers = column.formula.fold(self._for_each_row, self._on_arrays)
        sources = (self._features[name] for name in column.sources)
        # Infinity less infinity is no NULL in a database.
        endless = any(f.column.kind == "numeric" and LARGEST in np.abs(f.values) for f in sources)
        return of_numbers(column.spelt(guards=("nan",)) if endless else column, numbers)

    def _operands(self, name: str, view: View) -> tuple[list[Any], Array]:
        """A column's values as an operator takes them, the missing one last, and each row's."""
        if (name, view) not in self._known:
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
            self._known[name, view] = [as_operand(own, view) for own in values], feature.codes
        return self._known[name, view]

    def _value_by_value(self, column: Column, formula: Formula) -> Feature:
        name, *pieces = formula.operands
        operands, codes = self._operands(str(name), formula.operator.takes[0])
        if column.kind == "boolean":  # there are many such, on many values
            results = map(formula.operator.meaning, operands, *map(repeat, pieces))
            truths = np.array([False, True], dtype=object)
            found = Feature(column, truths, np.fromiter(results, np.uint8, len(operands)))
        else:
            found = feature_of(column, [formula.result([own, *pieces]) for own in operands])
        return replace(found, codes=found.codes.take(codes)).take(slice(None))

    def _for_each_row(self, own: Any, view: View) -> Any:
        if not isinstance(own, str):
            return np.float64(own)
        if view == "number":
            feature = self._features[own]
            values = np.where(np.abs(feature.values) == LARGEST, feature.values * 2, feature.values)
            return np.append(values, np.nan).take(feature.codes)
        operands, codes = self._operands(own, view)
        if view == "date":
            days = np.array([*operands[:-1], [np.nan] * len(Day._fields)])
            return Day(*(part.take(codes) for part in days.T))
        return np.array(operands, dtype=float).take(codes)

    @staticmethod
    def _on_arrays(formula: Formula, operands: list[Any]) -> Any:
        found = formula.operator.meaning(*operands)
        return np.where(operands[1] == 0, np.nan, found) if formula.key == "over" else found


def _hours(column: Column, texts: list[Any]) -> list[Any]:
    try:
        return list(map(column.hour, texts))
    except RulegenError as error:
        raise RulegenError(f"The {error}. {CORRECT_IT}") from None
