"""Keep track of the table that each column of an inner or cross join comes from."""

from collections.abc import Callable, Iterable

from sqlglot import exp

from rulegen.errors import quoted
from rulegen.sql.outputs import Origins, Output, Unproved, Value


def joined(output: Output, tables: Iterable[str], is_supplied: Callable[[str], bool]) -> Output:
    """Return a column of one side of a join, with a record of the tables behind it.

    `is_supplied` says whether the data has a column of this name that means nothing else.
    """

    def value(name: str) -> Value:
        inner = output.value(name)
        if isinstance(inner.node, exp.Column) and inner.node.name.lower() != name.lower():
            # Under its old name, the data may hold a column of another side of the join.
            if not is_supplied(name):
                raise Unproved(
                    f"this is {quoted(inner.node.name)} renamed in a joined table. Give it a name"
                    " that nothing else in the query has, and add a column of that name to your"
                    " table."
                )
            inner = Value(exp.column(name), stored=frozenset([name]))
        names = [column.name.lower() for column in inner.node.find_all(exp.Column)]
        origins = dict.fromkeys(names, frozenset(tables))
        return inner._replace(origins=origins | dict(inner.origins))

    return output._replace(value=value)


def common_origins(values: Iterable[Value]) -> Origins:
    """Return the origins of an expression's parts, and refuse one name from two tables."""
    origins: dict[str, frozenset[str]] = {}
    for value in values:
        for name, tables in value.origins.items():
            origins[name] = origins.get(name, tables) & tables
            if not origins[name]:
                raise Unproved(
                    f"this reads {quoted(name)} from two tables. Give one a name of its own in the"
                    " SELECT, and add a column of that name to your table."
                )
    return origins


def agreed(providers: list[Output], name: str) -> Value:
    """Return a column's value, which must be the same from each source that may have it."""
    first, *others = (provider.value(name) for provider in providers)
    if any(other.node != first.node for other in others):
        raise Unproved("two columns have this name. Give each its own name.")
    origins = {
        column: tables.union(*(other.origins.get(column, ()) for other in others))
        for column, tables in first.origins.items()
    }
    return first._replace(origins=origins)


def origins_note(source: str, origins: Origins) -> str:
    """Return the note that says which table each column is taken to be from."""
    columns = ", ".join(
        f"{quoted(name)} from {' or '.join(map(quoted, sorted(tables)))}"
        for name, tables in sorted(origins.items())
    )
    return (
        f"{source} joins tables, so your table is taken to hold the joined rows, with {columns}."
        " If one of those columns is from another table, the rules will not answer as the query"
        " does."
    )
