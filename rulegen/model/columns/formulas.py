"""The expression of a derived value: what it gives for a row, and how a target writes it."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rulegen.model.columns.operators import OPERATORS, Operator, View


@dataclass(frozen=True)
class Formula:
    key: str  # in OPERATORS
    operands: tuple["Formula | str | float", ...]  # text names a column, unless it is a piece

    @property
    def operator(self) -> Operator:
        return OPERATORS[self.key]

    def parts(self) -> Iterator["Formula"]:
        """Those inside it, and then itself."""
        for operand in self.operands:
            if isinstance(operand, Formula):
                yield from operand.parts()
        yield self

    @property
    def reads(self) -> list[tuple[str, View]]:
        """Each column that it needs, and as what."""
        pairs = (pair for part in self.parts() for pair in zip(part.operands, part.operator.takes))
        return [(own, view) for own, view in pairs if isinstance(own, str) and view != "piece"]

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.reads))

    def fold(
        self, leaf: Callable[[Any, View], Any], apply: Callable[["Formula", list[Any]], Any]
    ) -> Any:
        """`leaf` gives each column, number or piece, and `apply` a formula from its operands."""
        operands = [
            own.fold(leaf, apply) if isinstance(own, Formula) else leaf(own, view)
            for own, view in zip(self.operands, self.operator.takes)
        ]
        return apply(self, operands)

    def value(self, read: Callable[[str, View], Any]) -> Any:
        """For one row, whose cells `read` gives as operators take them. None is missing."""

        def leaf(own: Any, view: View) -> Any:
            return read(own, view) if isinstance(own, str) and view != "piece" else own

        return self.fold(leaf, Formula.result)

    def result(self, operands: list[Any]) -> Any:
        if any(own is None for own in operands):
            return None
        try:
            found = self.operator.meaning(*operands)
        except ZeroDivisionError:
            return None
        if self.operator.names:
            return self.operator.names[int(found) - 1]
        if self.operator.negated:
            return found
        return None if math.isnan(found) else float(found)

    def spelt(self, leaf: Callable[[Any, View], str], pattern: Callable[["Formula"], str]) -> str:
        """With brackets wherever they keep the order of the arithmetic."""

        def apply(formula: Formula, texts: list[str]) -> str:
            own = pattern(formula)
            for j, inner in enumerate(formula.operands):
                enclosed = re.search(rf"[(,] ?\{{{j}\}}[,)]", own)
                if isinstance(inner, Formula) and pattern(inner)[:4] == "{0} " and not enclosed:
                    looser = inner.operator.binding < formula.operator.binding + j
                    texts[j] = f"({texts[j]})" if looser else texts[j]
            return own.format(*texts)

        return str(self.fold(leaf, apply))
