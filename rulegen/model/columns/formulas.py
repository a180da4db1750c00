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
        """Yield the formulas inside this one, and then itself."""
        for operand in self.operands:
            if isinstance(operand, Formula):
                yield from operand.parts()
        yield self

    @property
    def reads(self) -> list[tuple[str, View]]:
        """Each column that it needs, and as what."""
        pairs = (pair for part in self.parts() for pair in zip(part.operands, part.operator.takes))
        return [(name, view) for name, view in pairs if isinstance(name, str) and view != "piece"]

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.reads))

    def fold(
        self, leaf: Callable[[Any, View], Any], apply: Callable[["Formula", list[Any]], Any]
    ) -> Any:
        """Work from the leaves up: `leaf` maps each operand, and `apply` combines the results."""
        operands = [
            operand.fold(leaf, apply) if isinstance(operand, Formula) else leaf(operand, view)
            for operand, view in zip(self.operands, self.operator.takes)
        ]
        return apply(self, operands)

    def value(self, read: Callable[[str, View], Any]) -> Any:
        """Return the value for the row whose cells `read` gives, or None if it is missing."""

        def leaf(operand: Any, view: View) -> Any:
            return read(operand, view) if isinstance(operand, str) and view != "piece" else operand

        return self.fold(leaf, Formula.result)

    @property
    def constant(self) -> Any:
        """The value of a formula that reads no column."""
        return self.value(lambda name, view: None)

    def result(self, operands: list[Any]) -> Any:
        if any(operand is None for operand in operands):
            return None
        try:
            result = self.operator.meaning(*operands)
        except ZeroDivisionError:
            return None
        if self.operator.names:
            return self.operator.names[int(result) - 1]
        if self.operator.negated:
            return result
        return None if math.isnan(result) else float(result)

    def spell(self, leaf: Callable[[Any, View], str], pattern: Callable[["Formula"], str]) -> str:
        """Return the formula as code, with the brackets that keep the order of its arithmetic."""

        def apply(formula: Formula, texts: list[str]) -> str:
            template = pattern(formula)
            for j, inner in enumerate(formula.operands):
                enclosed = re.search(rf"[(,] ?\{{{j}\}}[,)]", template)
                if isinstance(inner, Formula) and pattern(inner)[:4] == "{0} " and not enclosed:
                    looser = inner.operator.binding < formula.operator.binding + j
                    texts[j] = f"({texts[j]})" if looser else texts[j]
            return template.format(*texts)

        return str(self.fold(leaf, apply))
