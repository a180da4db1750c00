"""Turn a comparison of a rounded number into a comparison with a moved threshold.

Rounding never puts a larger number below a smaller one. So the numbers that pass start at one
double, which a bisection finds by rounding just as the engine does.
"""

import math
import sqlite3
import struct
import sys
from collections.abc import Callable
from contextlib import closing
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from functools import partial
from itertools import product

from sqlglot import exp

from rulegen.model.predicates.predicate import Predicate, all_of, any_of, compared
from rulegen.sql.statement import Node

Method = Callable[[float], float]
# The methods that an engine may use for one step. Which it uses depends on the column's type.
Rounding = tuple[Method, ...]
MOST_DIGITS = 15
LARGEST = 1e200  # beyond any threshold, and safe to scale


class UncertainHalf(Exception):
    """The engine's methods put a number on different sides of the threshold."""


def _decimal(number: float, digits: int, mode: str = ROUND_HALF_UP) -> float:
    """Round the number as it is written, as a DECIMAL column does."""
    return float(Decimal(repr(number)).scaleb(digits).to_integral_value(mode).scaleb(-digits))


def _binary(number: float, digits: int) -> float:
    """Round the double's exact value, which for 0.15 is just below a half."""
    return float(Decimal(number).scaleb(digits).to_integral_value(ROUND_HALF_UP).scaleb(-digits))


def _scaled(number: float, digits: int, mode: str = ROUND_HALF_UP) -> float:
    """Scale in doubles, round to a whole number, and scale back."""
    scale = 10.0 ** abs(digits)
    whole = float(Decimal(number * scale if digits >= 0 else number / scale).to_integral(mode))
    return whole / scale if digits >= 0 else whole * scale


def _as_sqlite(number: float, digits: int) -> float:
    """Ask SQLite itself, as its versions differ on the numbers next to a half."""
    with closing(sqlite3.connect(":memory:")) as connection:
        return float(connection.execute("SELECT ROUND(?, ?)", (number, digits)).fetchone()[0])


def _fifteen_digits(number: float) -> float:
    return float(f"{number:.15g}")


_to_even = partial(_scaled, mode=ROUND_HALF_EVEN)
_truncated = partial(_decimal, mode=ROUND_DOWN)
Methods = tuple[Callable[[float, int], float], ...]
ROUND: dict[str, Methods] = {
    "portable": (_binary,),
    "duckdb": (_binary,),  # since version 2
    "sqlite": (_as_sqlite,),
    "spark": (_decimal,),
    "postgres": (_decimal, _to_even),
    "mysql": (_decimal, _to_even),
    "sqlserver": (_decimal, _binary),
    "bigquery": (_decimal, _scaled),
    "snowflake": (_decimal, _scaled),
}
TO_INTEGER: dict[str, Methods] = ROUND | {"portable": (), "duckdb": (_to_even,)}
TO_DECIMAL: dict[str, Methods] = ROUND | {"postgres": (_decimal,)}
TO_DECIMAL |= dict.fromkeys(("portable", "duckdb"), (_scaled,))
TO_INTEGER |= dict.fromkeys(("sqlite", "spark", "sqlserver"), (_truncated,))


def rounding_of(node: Node, dialect: str, is_whole: bool) -> tuple[Rounding, bool] | None:
    """Return how the node rounds its operand, and whether the result is whole.

    The rounding is empty if it changes nothing. Return None if the node is no known rounding.
    """
    arguments = {key for key, value in node.args.items() if isinstance(value, Node)} - {"this"}
    if isinstance(node, exp.Floor | exp.Ceil) and not arguments:
        method = math.floor if isinstance(node, exp.Floor) else math.ceil
        return (() if is_whole else (method,)), True
    digits: int | None = 0
    if isinstance(node, exp.Round | exp.Trunc) and arguments <= {"decimals"}:
        methods = ROUND[dialect]
        if decimals := node.args.get("decimals"):
            digits = int(decimals.to_py()) if decimals.is_int else None
            if dialect == "postgres":  # it takes decimals only for a NUMERIC
                methods = (_decimal,)
        if isinstance(node, exp.Trunc):
            methods = () if decimals else (_truncated,)
    elif isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
        if is_whole:
            return (), True
        methods = TO_INTEGER[dialect]
    elif isinstance(node, exp.Cast) and node.to.is_type(exp.DataType.Type.DECIMAL):
        return _to_decimal(node, dialect, is_whole)
    else:
        return None
    if digits is None or abs(digits) > MOST_DIGITS or not methods:
        return None
    if is_whole and digits >= 0:
        return (), True
    return _at(digits, methods), digits <= 0


def _to_decimal(cast: exp.Cast, dialect: str, is_whole: bool) -> tuple[Rounding, bool] | None:
    sizes = [int(size.name) for size in cast.to.expressions if size.name.isdecimal()]
    if dialect == "sqlite":  # it has no such type
        return (), is_whole
    if isinstance(cast, exp.TryCast) or dialect in ("mysql", "spark"):
        return None  # a number that does not fit becomes NULL, or the largest that does
    if is_whole:
        return (), False
    if not sizes:
        return ((_fifteen_digits,), False) if dialect == "postgres" else None
    digits = sizes[1] if len(sizes) > 1 else 0
    methods = TO_DECIMAL[dialect]
    return (_at(digits, methods), False) if digits <= MOST_DIGITS else None


def _at(digits: int, methods: Methods) -> Rounding:
    def with_digits(method: Callable[[float, int], float]) -> Method:
        return lambda number: method(number, digits)

    return tuple(map(with_digits, methods))


def rounded(number: float, rounding: Rounding) -> float:
    """Round a constant."""
    results = {method(number) for method in rounding} or {number}
    if len(results) > 1:
        raise UncertainHalf
    return results.pop()


def moved_comparison(name: str, steps: tuple[Rounding, ...], sign: str, bound: float) -> Predicate:
    """Return where the column, rounded in these steps, compares so with the bound."""
    if sign == "=":
        return all_of(*(moved_comparison(name, steps, side, bound) for side in (">=", "<=")))
    if sign == "<>":
        return any_of(*(moved_comparison(name, steps, side, bound) for side in ("<", ">")))
    target = bound if sign in (">=", "<") else math.nextafter(bound, math.inf)
    first, *others = (_least_reaching(target, methods) for methods in product(*steps))
    for other in others:
        # Methods may differ in a double's last bits, but not on a number that people can write.
        written = _fifteen_digits(first)
        if (written >= first) != (written >= other):
            raise UncertainHalf
    if 0 < first < sys.float_info.min:
        return compared(name, ">" if ">" in sign else "<=", 0.0)
    return compared(name, ">=" if ">" in sign else "<", first + 0.0)


def _least_reaching(target: float, methods: tuple[Method, ...]) -> float:
    """Return the least double that these methods, applied in turn, round to the target or above."""
    [high] = struct.unpack("q", struct.pack("d", LARGEST))
    low = -high
    while low < high:
        middle = (low + high) // 2
        number = _nth_double(middle)
        for method in methods:
            number = float(method(number))
        if number >= target:
            high = middle
        else:
            low = middle + 1
    return _nth_double(low)


def _nth_double(rank: int) -> float:
    [size] = struct.unpack("d", struct.pack("q", abs(rank)))
    return math.copysign(size, rank)
