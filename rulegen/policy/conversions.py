"""Follow a cast, a rounding or a function of text, applied to a column or a constant."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from rulegen.policy.idioms import Subject
from rulegen.policy.rounding import rounded, rounding_of
from rulegen.sql.statement import Node

Type = exp.DataType.Type
FOLDS: dict[type, Callable[[str], str]] = {exp.Lower: str.lower, exp.Upper: str.upper}


class Conversions:
    def __init__(self, dialect: str, constant: Callable[[Node], Any]) -> None:
        """`constant` gives the value of an argument."""
        self._dialect, self._constant = dialect, constant

    def converted(self, node: Node, value: Any) -> Any:
        """Apply a cast or a function of text. Return None if rules cannot follow it."""
        is_subject = isinstance(value, Subject)
        if is_subject:
            kind = value.column.kind if value.is_plain else "numeric"
        else:
            kind = {int: "numeric", float: "numeric", str: "text"}.get(type(value))
        is_day = isinstance(node, exp.Date | exp.TsOrDsToDate) or _casts_to(node, Type.DATE)
        if is_day and not (node.args.get("zone") or node.args.get("format") or node.expressions):
            if kind == "date":
                return replace(value, has_time=False, is_day=True)
            return value[:10] if kind == "text" else None
        is_moment = isinstance(node, exp.TimeStrToTime | exp.TsOrDsToTimestamp)
        if is_moment or _casts_to(node, Type.TIMESTAMP, Type.TIMESTAMPNTZ, Type.DATETIME):
            return value if kind in ("date", "text") else None
        if kind == "numeric" and _casts_to(node, Type.DOUBLE, Type.FLOAT):
            return replace(value, is_whole=False) if is_subject else float(value)
        if kind == "numeric":
            return self._rounded(node, value)
        return self._converted_text(node, value) if kind in ("nominal", "text") else None

    def _rounded(self, node: Node, value: Any) -> Any:
        if (effect := rounding_of(node, self._dialect, is_whole_number(value))) is None:
            return None
        rounding, is_whole = effect
        if not isinstance(value, Subject):
            if math.isinf(value):
                return value
            number = rounded(value, rounding)
            return int(number) if is_whole else float(number)
        if not rounding:
            return replace(value, is_whole=is_whole)
        if value.numbers or value.is_year:
            return None
        return replace(value, is_whole=is_whole, roundings=(*value.roundings, rounding))

    def _converted_text(self, node: Node, text: Subject | str) -> Subject | str | None:
        is_binary = _casts_to(node, Type.BINARY, Type.VARBINARY)
        is_unicode = _casts_to(node, Type.CHARACTER_SET) and "utf8mb4" in node.args["to"].sql()
        if is_binary or is_unicode or _casts_to(node, *exp.DataType.TEXT_TYPES):
            if any(size.name.lower() != "max" for size in node.args["to"].expressions):
                return None  # it would cut the text short
            return replace(text, is_binary=is_binary) if isinstance(text, Subject) else text
        fold = FOLDS.get(type(node))
        if isinstance(text, str):
            if fold and self._dialect == "sqlite":  # it folds only ASCII
                return re.sub("[A-Za-z]+", lambda letters: fold(letters[0]), text)
            return fold(text) if fold else None
        if fold and not text.is_binary:  # bytes have no letter case
            return replace(text, fold=fold)
        if isinstance(node, exp.Trim) and not node.expression:  # rules trim all text
            return text
        if isinstance(node, exp.Collate) and node.expression.name.upper().endswith("_BIN2"):
            return replace(text, is_binary=True)
        if isinstance(node, exp.Replace) and node.args.get("replacement"):
            old, new = self._constant(node.expression), self._constant(node.args["replacement"])
            if isinstance(old, str) and isinstance(new, str):
                return replace(text, replacements=(*text.replacements, (old, new)))
        return None


def overflows(node: Node, value: Any) -> bool:
    """Whether the node casts infinity to a type that has none, which gives NULL or stops."""
    is_infinite = isinstance(value, float) and math.isinf(value)
    return is_infinite and _casts_to(node, Type.DECIMAL, *exp.DataType.INTEGER_TYPES)


def is_whole_number(value: Any) -> bool:
    return value.is_whole if isinstance(value, Subject) else type(value) is int


def _casts_to(node: Node, *types: Any) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*types)
