"""Arithmetic on doubles, written as for NumPy and run by a database."""

from dataclasses import dataclass, replace
from typing import Any

from rulegen.sql.syntax import Dialect


@dataclass(frozen=True)
class Expression:
    text: str
    dialect: Dialect

    def _of(self, form: str, *others: Any) -> "Expression":
        texts = (
            other.text if isinstance(other, Expression) else self.double(other) for other in others
        )
        return replace(self, text=form.format(self.text, *texts))

    def double(self, number: float) -> str:
        return self.dialect.as_double(self.dialect.literal(float(number)))

    def __add__(self, other: Any) -> "Expression":
        return self._of("({} + {})", other)

    def __sub__(self, other: Any) -> "Expression":
        return self._of("({} - {})", other)

    def __mul__(self, other: Any) -> "Expression":
        return self._of("({} * {})", other)

    def __truediv__(self, other: Any) -> "Expression":
        return self._of("({} / {})", other)

    def __abs__(self) -> "Expression":
        return self._of("ABS({})")

    def clip(self, low: float, high: float) -> "Expression":
        return self._of(
            "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END", low, high
        )

    def floor(self) -> "Expression":
        return self._of("FLOOR({})")

    def round(self) -> "Expression":
        return self._of(self.dialect.round + "({})")

    def log(self) -> "Expression":
        return self._of("LN({})")
