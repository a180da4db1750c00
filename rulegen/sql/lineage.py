"""Work out what each column of a query is, in terms of one row of the table.

Only shapes that are known to work row by row are followed. Any other value must have a name of its
own in the query, and be a column of the table.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from rulegen.errors import RulegenError
from rulegen.model.columns.column import matching
from rulegen.sql.joins import agreed, common_origins, joined
from rulegen.sql.outputs import (
    OF_MANY_ROWS,
    Node,
    Output,
    Sources,
    Unproved,
    Value,
    providers_of,
    row_parts,
    substitute,
    unknown_columns,
    with_names,
)

# The clauses that choose or order rows, and change no value.
PLAIN_CLAUSES = {"expressions", "from_", "with_", "joins", "where", "group", "having", "qualify"}
PLAIN_CLAUSES |= {"order", "limit", "offset", "distinct", "windows", "into", "hint", "sample"}
# A definition with any other function gives way to the table's column of its name.
FOLLOWED = (
    *(exp.Case, exp.If, exp.Connector, exp.Coalesce, exp.Nullif, exp.Abs, exp.Cast, exp.Round),
    *(exp.Floor, exp.Ceil, exp.Greatest, exp.Least, exp.Lower, exp.Upper, exp.Trim),
)
MOST_OUTPUTS = 20_000
MOST_NODES = 1_000_000
SHORT_CHAIN = 4  # definitions; a longer chain may not grow far beyond the size of the file
OUTER_JOIN = "an outer join"
ADVICE = "Give it a name of its own in the SELECT, and add a column of that name to your table."


class Lineage:
    def __init__(
        self, columns: Sequence[str], size: int, refuse: Callable[[Node, str], RulegenError]
    ) -> None:
        """`columns` are the table's, and `size` is the number of nodes in the file."""
        self._columns, self._size, self._refuse = columns, size, refuse
        self._has = cache(lambda name: bool(matching(name, columns)))
        self._outputs: dict[int, list[Output]] = {}  # by the id of a query
        self._tables: dict[int, set[str]] = {}  # the stored tables whose rows each query gives
        self._views: dict[str, tuple[list[Output], set[str]]] = {}
        self._unparsed_words: set[str] = set()
        self.inner_outputs: list[Output] = []
        self.table_reads: set[str] = set()  # the names that are read from stored tables

    def read(self, statement: Node) -> list[Output]:
        """Return a statement's columns, and remember what it does to later statements' tables."""
        if isinstance(statement, exp.Command):
            self._unparsed_words |= set(re.findall(r"\w+", statement.text("expression").lower()))
            return []
        if isinstance(statement, exp.Drop):
            return []
        is_change = isinstance(statement, exp.Update | exp.Alter | exp.Merge)
        is_filling = isinstance(statement, exp.Create | exp.Insert)
        query = statement.expression if is_filling else statement
        outputs: list[Output] = []
        tables: set[str] = set()
        if isinstance(query, exp.Query):
            query = query.unnest()
            for scope in traverse_scope(query):
                self._read_scope(scope)
            outputs, tables = self._outputs.get(id(query), []), self._tables.get(id(query), set())
        elif not (is_change or is_filling):
            return [self._output(statement, {}, [])]
        if isinstance(statement, exp.Create) and outputs:
            names = [column.name for column in statement.this.expressions]
            outputs = with_names(outputs, names)
            for table in statement.this.find_all(exp.Table):
                self._views[table.name.lower()] = outputs, tables
        elif is_change or (outputs and (is_filling or statement.args.get("into"))):
            target = statement if is_change else statement.args.get("into") or statement.this
            for table in target.find_all(exp.Table):
                self._views[table.name.lower()] = unknown_columns("an earlier statement"), set()
        return outputs

    def _read_scope(self, scope: Any) -> None:
        query, tables = scope.expression, set()
        if isinstance(query, exp.SetOperation):
            branches = query.this.unnest(), query.expression.unnest()
            left, right = (self._outputs.get(id(b), unknown_columns("a UNION")) for b in branches)
            outputs = self._united(left, right, query)
            tables = set().union(*(self._tables.get(id(branch), ()) for branch in branches))
        elif isinstance(query, exp.Select):
            outputs, tables = self._selected(scope)
        else:
            outputs = unknown_columns(query.key.upper())
        if len(outputs) > MOST_OUTPUTS:
            raise self._refuse(query, "this has too many columns. Import the CASE alone.")
        self._outputs[id(query)], self._tables[id(query)] = outputs, tables
        if not scope.is_subquery:
            self.inner_outputs += outputs

    def _united(self, left: list[Output], right: list[Output], union: Node) -> list[Output]:
        """Keep each column that is the same in both branches."""

        def value(first: Output, second: Output, name: str) -> Value:
            is_aligned = (first.name is None, first.hidden) == (second.name is None, second.hidden)
            if not is_aligned or first.value(name).node != second.value(name).node:
                raise Unproved("the branches of a UNION differ in this. Import the CASE alone.")
            return first.value(name)

        if len(left) != len(right) or union.args.get("by_name"):
            return unknown_columns("a UNION")
        return [
            a._replace(
                value=cache(partial(value, a, b)), has_case=a.has_case or b.has_case, is_table=False
            )
            for a, b in zip(left, right)
        ]

    def _source(self, node: Node, source: Any) -> tuple[list[Output], set[str]]:
        """Return the columns of one item of a FROM, and the stored tables whose rows it gives."""
        holder = node.parent if isinstance(node.parent, exp.Subquery) else node
        if holder.args.get("pivots"):
            return unknown_columns("a PIVOT"), set()
        if isinstance(source, Scope):
            key = id(source.expression.unnest())
            outputs = self._outputs.get(key, unknown_columns("a recursive query"))
            outputs, tables = (
                with_names(outputs, source.outer_columns),
                self._tables.get(key, set()),
            )
        elif (name := source.name.lower()) in self._unparsed_words:
            return unknown_columns("an earlier statement"), set()
        else:
            stored = [Output(None, lambda name: Value(exp.column(name)), is_table=True)], {name}
            outputs, tables = self._views.get(name, stored)
        return with_names(outputs, holder.alias_column_names), tables

    def _sources(self, scope: Any) -> tuple[Sources, set[str]]:
        """Return the columns of each item of the FROM, as they are after the joins."""
        select = scope.expression
        read = {name.lower(): self._source(*pair) for name, pair in scope.selected_sources.items()}
        optional: set[str] = set()  # an outer join may give NULL for these
        for join in select.find_all(exp.Join):
            if join.parent_select is not select:
                continue
            right = join.this.alias_or_name.lower()
            if join.side in ("LEFT", "FULL") or join.method == "POSITIONAL":
                optional |= {right} if right in read else set(read)
            if join.side in ("RIGHT", "FULL"):
                optional |= set(read) - {right}
        sources, all_tables = {}, set()
        for name, (outputs, tables) in read.items():
            others = (read[other][1] for other in read if other != name and other not in optional)
            if name in optional or any(tables & other for other in others):
                cause = OUTER_JOIN if name in optional else "a self-join"
                outputs = [self._of_another_row(output, cause) for output in outputs]
            elif len(read.keys() - optional) > 1:
                outputs = [joined(o, tables or {name}, self._is_supplied) for o in outputs]
            sources[name] = outputs
            all_tables |= tables
        return sources, all_tables

    def _of_another_row(self, output: Output, cause: str) -> Output:
        def value(name: str) -> Value:
            is_computed = output.item and not isinstance(output.item.unalias(), exp.Column)
            if is_computed and (stored := self._stored(output.item)):
                return stored
            raise Unproved(f"this comes from {cause}, and a rule sees one row. {ADVICE}")

        is_optional = output.is_table and cause == OUTER_JOIN
        return output._replace(value=value, is_table=False, is_optional=is_optional)

    def _selected(self, scope: Any) -> tuple[list[Output], set[str]]:
        select = scope.expression
        sources, tables = self._sources(scope)
        group = select.args.get("group")
        clauses = {key for key, clause in select.args.items() if clause} - PLAIN_CLAUSES
        if clauses or (group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets)):
            cause = min(clauses).upper() if clauses else "a subtotal"
            sources = {name: unknown_columns(cause) for name in sources}
        self._record_reads(scope, sources)
        outputs: list[Output] = []
        for item in select.expressions:
            if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
                outputs += self._starred(item, sources)
            elif item.find(exp.Columns):
                outputs += unknown_columns("COLUMNS")
            else:
                outputs.append(self._output(item, sources, list(outputs)))
        return outputs, set() if group else tables

    def _record_reads(self, scope: Any, sources: Sources) -> None:
        """Remember each name that this SELECT reads from a stored table."""
        aliases: set[str] = set()
        select = scope.expression
        clauses = [clause for clause in select.iter_expressions() if clause.arg_key != "with_"]
        for clause in sorted(clauses, key=lambda clause: clause.arg_key != "expressions"):
            for column in clause.walk(prune=lambda part: isinstance(part, exp.Query)):
                if isinstance(column, exp.Column) and not column.is_star:
                    name = column.name.lower()
                    providers = providers_of(self._visible(column, sources), name)
                    is_alias = not column.table and name in aliases
                    if not is_alias and any(provider.name is None for provider in providers):
                        self.table_reads.add(name)
            aliases.add(clause.alias.lower())

    def _starred(self, item: Any, sources: Sources) -> list[Output]:
        star, table = item.find(exp.Star), item.text("table").lower()
        if star.args.get("rename") or star.args.get("ilike") or (table and table not in sources):
            return unknown_columns("this form of *")
        outputs = [output for name in sources if table in ("", name) for output in sources[name]]
        replaced = {
            new.alias.lower(): self._output(new, sources, [])
            for new in star.args.get("replace") or ()
        }
        excluded = {column.name.lower() for column in star.args.get("except_") or ()}
        kept = []
        for output in outputs:
            if output.name is None:
                hidden = output.hidden | excluded | set(replaced)
                kept.append(output._replace(hidden=hidden, is_optional=False))
            elif output.name.lower() not in excluded:
                kept.append(replaced.pop(output.name.lower(), output))
        return kept + list(replaced.values())

    def _output(self, item: Node, sources: Sources, earlier: list[Output]) -> Output:
        """Return the column that one item of a SELECT defines. It is worked out when asked for."""
        parts = row_parts(item)
        has_case = any(isinstance(part, exp.Case | exp.If) for part in parts) or any(
            output.has_case
            for part in parts
            if isinstance(part, exp.Column)
            for output in providers_of([*self._visible(part, sources), *earlier], part.name)
        )
        defined = cache(partial(self._defined, item, sources, earlier))
        is_named = isinstance(item, exp.Alias | exp.Column)
        return Output(item.alias_or_name if is_named else "", lambda _: defined(), item, has_case)

    def _visible(self, column: exp.Column, sources: Sources) -> list[Output]:
        if column.table.lower() in sources:
            return sources[column.table.lower()]
        return [output for outputs in sources.values() for output in outputs]

    def _is_supplied(self, name: str) -> bool:
        return self._has(name) and name.lower() not in self.table_reads

    def _stored(self, item: Any) -> Value | None:
        """Return the table's column of an item's name, unless that name has another meaning."""
        name = item.alias
        inputs = {column.name.lower() for column in item.find_all(exp.Column)}
        if name and self._is_supplied(name) and name.lower() not in inputs:
            return Value(exp.column(name), stored=frozenset([name]))
        return None

    def _defined(self, item: Node, sources: Sources, earlier: list[Output]) -> Value:
        """Return an item's definition or, if rules cannot work it out, the table's column."""
        stored = self._stored(item)
        try:
            value = self._inlined(item.unalias(), sources, earlier)
        except Unproved:
            if stored:
                return stored
            raise
        if stored and not self._can_follow(value.node):
            return stored._replace(definition=value.definition or value)
        return value

    def _can_follow(self, node: Node) -> bool:
        has_inputs = all(self._has(column.name) for column in node.find_all(exp.Column))
        return has_inputs and all(isinstance(call, FOLLOWED) for call in node.find_all(exp.Func))

    def _inlined(self, node: Node, sources: Sources, earlier: list[Output]) -> Value:
        """Return the expression with each column replaced by its definition."""
        parts, copy = row_parts(node), exp.paren(node)
        qualifiers: dict[str, set[str]] = {}
        select = node.parent_select or node
        for column in select.find_all(exp.Column) if len(sources) != 1 else ():
            if column.table and (column.parent_select or node) is select:
                qualifiers.setdefault(column.name.lower(), set()).add(column.table.lower())
        values = []
        for part, place in zip(parts, row_parts(copy.this)):
            if isinstance(part, (exp.Column, *OF_MANY_ROWS)):
                try:
                    values.append((place, self._part(part, sources, earlier, qualifiers)))
                except Unproved as error:
                    if not (stored := self._named_in(select, part)):
                        raise Unproved(error.problem, error.node or part) from None
                    values.append((place, stored))
        size = len(parts) + sum(value.size - 1 for _, value in values)
        depth = max((value.depth for _, value in values), default=0)
        depth += not isinstance(node, exp.Column)
        if size > (MOST_NODES if depth <= SHORT_CHAIN else 2 * self._size + 500):
            problem = (
                "this is too long once the names in it are replaced by their definitions. Make"
                " one of its steps a column of the table."
            )
            raise Unproved(problem, node)
        for place, value in values:
            substitute(place, value.node)
        stored_names = frozenset(name for _, value in values for name in value.stored)
        definition = values[0][1].definition if isinstance(node, exp.Column) else None
        origins = common_origins(value for _, value in values)
        return Value(copy.this.unnest().pop(), size, depth, stored_names, definition, origins)

    def _named_in(self, select: Node, part: Node) -> Value | None:
        """Return the table's column of the name that the SELECT gives to this value."""
        items = (item for item in select.expressions if item.unalias() == part)
        return next(filter(None, map(self._stored, items)), None)

    def _part(
        self, part: Node, sources: Sources, earlier: list[Output], qualifiers: dict[str, set[str]]
    ) -> Value:
        if isinstance(part, exp.Query | exp.Exists):
            raise Unproved("a rule sees one row, so it can have no subquery.")
        if not isinstance(part, exp.Column):
            raise Unproved(f"a rule sees one row. {ADVICE}")
        name, table, path = part.name, part.table.lower(), [step.name for step in part.parts]
        if table and table not in sources:
            path = path[1:] if path[0].lower() in sources else path
            if self._has(dotted := ".".join(path)):
                roots = providers_of(self._visible(part, sources), path[0])
                if all(root.value(path[0]).node == exp.column(path[0]) for root in roots):
                    return Value(exp.column(dotted, quoted=True))
            if sources:
                raise Unproved("the table has no column for this field. Add one of this name.")
        visible = self._visible(part, sources)
        providers = providers_of(visible, name)
        is_named = any(provider.name for provider in providers)
        if not table and not is_named:
            # Valid SQL has this name in just one of its tables, so no other column can be meant.
            providers = [output for output in providers if not output.is_optional] or providers
            if not (providers and self._has(name)):
                providers = [o for o in providers_of(earlier, name) if o.name] or providers
        value = agreed(providers, name) if providers else Value(exp.column(name))
        is_joined = table and table != next(iter(sources), None)
        is_plain = isinstance(value.node, exp.Column) and not value.stored
        holders = {key for key in sources if any(o.name for o in providers_of(sources[key], name))}
        if is_plain and is_joined and len(holders.union(qualifiers.get(name.lower(), ()))) > 1:
            raise Unproved(f"two tables have this column. {ADVICE}")
        stars = [o for o in visible if o.name is None and name.lower() not in o.hidden]
        is_same = isinstance(value.node, exp.Column) and value.node.name.lower() == name.lower()
        if is_named and stars and not is_same and self._has(name):
            # Engines take the first of two columns with one name.
            is_second = visible.index(stars[0]) < visible.index(providers[0])
            if not (
                is_second and stars[0].is_table and (stored := self._stored(providers[0].item))
            ):
                raise Unproved("both the query and the table have this column. Rename one.")
            return stored._replace(definition=value)
        return value
