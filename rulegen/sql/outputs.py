"""The columns of a query, and the values that they stand for."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from sqlglot import exp

Node = exp.Expr
Origins = Mapping[str, frozenset[str]]  # the tables that each column of a join may be from
OF_MANY_ROWS = exp.AggFunc, exp.Window, exp.Query, exp.Exists, exp.Explode, exp.Unnest, exp.Columns


class Unproved(Exception):
    """A value cannot be shown to depend on one row of the table alone."""

    def __init__(self, problem: str, node: Node | None = None) -> None:
        self.problem, self.node = problem, node


class Value(NamedTuple):
    node: Node  # over the table's columns
    size: int = 1
    depth: int = 0  # of the chain of definitions behind it
    stored: frozenset[str] = frozenset()  # columns that the query works out and the table holds
    definition: "Value | None" = None  # if the node is such a column
    origins: Origins = MappingProxyType({})


class Output(NamedTuple):
    """A column of a query or, without a name, all the columns of a table."""

    name: str | None
    value: Callable[[str], Value]  # takes the column's name
    item: Node | None = None  # which defines it
    has_case: bool = False
    hidden: frozenset[str] = frozenset()  # the names that a star leaves out
    is_table: bool = False  # these are a stored table's columns, unchanged
    is_optional: bool = False  # that table is outer-joined in the query at hand


Sources = dict[str, list[Output]]


def _failing(problem: str) -> Callable[[str], Value]:
    def value(name: str) -> Value:
        raise Unproved(problem)

    return value


def unknown_columns(cause: str) -> list[Output]:
    return [Output(None, _failing(f"{cause} may change this. Import the CASE alone."))]


def row_parts(node: Node) -> list[Node]:
    """Return the parts of an expression, without looking inside totals and subqueries."""
    return list(node.dfs(prune=lambda part: isinstance(part, OF_MANY_ROWS)))


def providers_of(outputs: Sequence[Output], name: str) -> list[Output]:
    """Return the outputs that have this name, or else the tables that may have it."""
    named = [output for output in outputs if (output.name or "").lower() == name.lower()]
    return named or [o for o in outputs if o.name is None and name.lower() not in o.hidden]


def with_names(outputs: list[Output], names: Sequence[str]) -> list[Output]:
    """Apply a list of column names, as in `c(id, amount)`."""
    if any(output.name is None for output in outputs[: len(names)]):
        return unknown_columns("a list of column names")
    renamed = [output._replace(name=name) for output, name in zip(outputs, names)]
    return renamed + outputs[len(names) :]


def substitute(place: Node, definition: Node) -> None:
    """Put a definition where it is used, and record the position of that use."""
    position = next((part.meta for part in place.walk() if "start" in part.meta), None)
    new = definition.copy()
    if isinstance(new, exp.Column) and isinstance(place, exp.Column) and new.name == place.name:
        new.set("this", place.this.copy())  # with its quotes
    elif isinstance(new, exp.Binary | exp.Unary | exp.Predicate):
        new = exp.paren(new, copy=False)
    if position:
        new.meta.update(line=position["line"], start=position["start"], is_inlined=True)
    place.replace(new)
