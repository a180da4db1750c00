"""Find the CASE in SQL that a person wrote. The SQL is parsed, never run."""

import logging
import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from rulegen.errors import RulegenError, note, option_error, quoted, some
from rulegen.interface import option_name
from rulegen.model.columns.column import matching
from rulegen.model.language.words import printable
from rulegen.sql.dialects import find_dialect
from rulegen.sql.header import header_dialect
from rulegen.sql.syntax import Dialect

Node = exp.Expr
GLOT_NAMES = {"portable": None, "sqlserver": "tsql"}  # where sqlglot's differ
CASELESS = ("mysql", "sqlserver")  # in their default collations
OF_MANY_ROWS = exp.AggFunc, exp.Window
DBT_CALL = re.compile(r"\{\{-?\s*(config|ref|source)\s*\(.*?\}\}", re.DOTALL)
COMMENT = re.compile(r"\s*(?:--+|#|/\*+)(.*?)(?:\*+/)?\s*")

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of statements that we pass over


def _without_dbt(text: str) -> str:
    def replacement(call: re.Match[str]) -> str:
        return ("" if call[1] == "config" else "dbt_model") + "\n" * call[0].count("\n")

    return DBT_CALL.sub(replacement, text)


class Candidate(NamedTuple):
    """An expression that may be the policy's CASE."""

    depth: int
    alias: str
    node: Node
    scope: Scope | None


class Statement:
    def __init__(
        self, text: str, name: str, dialect: str | None, alias: str | None, columns: Sequence[str]
    ) -> None:
        """`columns` are the table's. What a subquery works out from them is written into `case`."""
        self.text, self.name, self.columns = _without_dbt(text), name, columns
        self.dialect = find_dialect(dialect or header_dialect(text))
        self.glot = GLOT_NAMES.get(self.dialect.name, self.dialect.name)
        self._tables: dict[str, str] = {}  # the table that qualifies each column, if one does
        self._taken: set[str] = set()  # columns read from the table, though a subquery has them
        chosen = self._chosen(self._parsed(), alias)
        self.case = self._inlined(chosen.node, chosen.scope)

    def alone(self, names: Mapping[str, str], dialect: Dialect) -> str:
        """Return the CASE over columns with these names. In another dialect, x / 0 is NULL."""
        case = self.case.copy()
        for column in list(case.find_all(exp.Column)):
            name = next((names[match] for match in matching(column.name, list(names))), column.name)
            column.replace(exp.var(dialect.identifier(name)))
        for division in (
            list(case.find_all(exp.Div)) if self.glot is None or dialect is not self.dialect else ()
        ):
            guarded = exp.Nullif(this=division.expression.copy(), expression=exp.Literal.number(0))
            division.set("expression", guarded)
        return case.sql(GLOT_NAMES.get(dialect.name, dialect.name), comments=False)

    def line_of(self, node: Node) -> int:
        while not (lines := [part.meta["line"] for part in node.walk() if "line" in part.meta]):
            if not node.parent:
                return 1
            node = node.parent
        return int(min(lines))

    def refuse(self, node: Node, problem: str) -> RulegenError:
        text = printable(node.sql(self.glot, comments=False))
        text = text if len(text) <= 120 else text[:119] + "…"
        return RulegenError(f"{self.name}, line {self.line_of(node)}: {problem}\n  {text}")

    def comment_above(self, when: Node) -> list[str]:
        """Return the comment lines directly above a WHEN, if it starts a line."""
        placed = [node for node in when.walk() if "start" in node.meta]
        if not placed:
            return []
        node = min(placed, key=lambda node: node.meta["start"])
        place = bisect(self._whens, node.meta["start"])
        while node is not when and node.parent:  # step back over each CASE that starts the test
            if isinstance(node, exp.If) and isinstance(node.parent, exp.Case):
                place -= 1
            node = node.parent
        if place < 1:
            return []
        *above, before = self.text[: self._whens[place - 1]].rsplit("\n", 50)
        lines: list[str] = []
        while above and before.strip().upper() in ("", "CASE"):
            if not (comment := COMMENT.fullmatch(above.pop())):
                break
            lines.insert(0, comment[1].strip())
        return [line for line in lines if line.strip("-=*# ")]

    @cached_property
    def _whens(self) -> list[int]:
        tokens = sqlglot.tokenize(self.text, self.glot)
        return [token.start for token in tokens if token.token_type is TokenType.WHEN]

    def _parsed(self) -> list[Node]:
        advice = "Correct it" if self.glot else f"Correct it, or name its {option_name('dialect')}"
        try:
            return list(filter(None, sqlglot.parse(self.text, self.glot)))
        except ParseError as error:
            first = error.errors[0] if error.errors else {"line": 1, "highlight": ""}
            where = f", line {first['line']}: cannot read the SQL at {quoted(first['highlight'])}"
        except SqlglotError:
            where = ": a quote or a comment is never closed"
        raise RulegenError(f"{self.name}{where}. {advice}.")

    def _candidates(self, statement: Node) -> Iterator[Candidate]:
        """Yield a bare expression, or each column of each SELECT that is not a subquery."""
        if not isinstance(statement, exp.Query | exp.Create | exp.Insert):
            yield Candidate(0, statement.alias, statement.unalias().unnest(), None)
            return
        for scope in traverse_scope(statement):
            for column in scope.expression.expressions if not scope.is_subquery else ():
                yield Candidate(column.depth, column.alias, column.unalias().unnest(), scope)

    def _chosen(self, statements: list[Node], alias: str | None) -> Candidate:
        """Return the outermost CASE, among those with this alias if one is given."""
        columns = [column for statement in statements for column in self._candidates(statement)]
        if (
            header_dialect(self.text) and columns and not alias
        ):  # in generated SQL the answer is first
            return min(columns, key=lambda column: column.depth)
        cases = [column for column in columns if isinstance(column.node, exp.Case | exp.If)]
        names = some([case.alias or "(no name)" for case in cases])
        if not cases:
            raise RulegenError(
                f"{self.name} has no CASE that stands alone, or is a whole column of a SELECT."
            )
        if alias and not (cases := [case for case in cases if matching(alias, [case.alias])]):
            raise option_error("as_name", f"no CASE is {quoted(alias)}. There are: {names}.")
        depth = min(case.depth for case in cases)
        outermost, *others = (case for case in cases if case.depth == depth)
        if others:
            choose = f"Choose one with {option_name('as_name', placeholder='NAME')}"
            advice = "Keep one in the file" if alias else choose
            raise RulegenError(f"{self.name} has several CASEs: {names}. {advice}.")
        return outermost

    def _inlined(self, node: Node, scope: Scope | None) -> Node:
        """Return the expression with each column of a subquery replaced by its definition."""

        def resolved(part: Node) -> Node:
            if isinstance(part, exp.Query | exp.Exists):
                raise self.refuse(part, "a rule sees one row, so it can have no subquery.")
            if isinstance(part, OF_MANY_ROWS):
                return self._stored(part, scope)
            if not (isinstance(part, exp.Column) and scope):
                return part
            known = self._tables.setdefault(f"{id(scope)} {part.name.lower()}", part.table)
            if known and part.table and known != part.table:
                raise self.refuse(part, "two tables have this column. Give each its own name.")
            definition = self._definition(part, scope)
            return exp.paren(self._inlined(*definition), copy=False) if definition else part

        return node.transform(resolved)

    def _stored(self, total: Node, scope: Scope | None) -> exp.Column:
        """Replace an aggregate by the table's column of the name that the SELECT gives it."""
        for item in scope.expression.expressions if scope else ():
            if item.unalias() == total and matching(item.alias, self.columns):
                return exp.column(item.alias)
        raise self.refuse(
            total, "a rule sees one row. Give this a name in the SELECT, and the table that column."
        )

    def _definition(self, column: exp.Column, scope: Scope) -> tuple[Node, Scope] | None:
        """Return how a subquery computes this column, unless the table holds it already."""
        for name, (_, source) in scope.selected_sources.items():
            is_meant = isinstance(source, Scope) and column.table.lower() in ("", name.lower())
            if is_meant and (definition := self._definition_in(source, column)):
                return definition
        return None

    def _definition_in(self, source: Any, column: exp.Column) -> tuple[Node, Scope] | None:
        name, query = column.name.lower(), source.expression
        if isinstance(query, exp.SetOperation):
            for select in query.find_all(exp.Select):
                picked = (part for part in select.expressions if not isinstance(part, exp.Column))
                if any(name in (c.name.lower() for c in p.find_all(exp.Column)) for p in picked):
                    raise self.refuse(column, "a UNION works this out. Import the CASE alone.")
            return None
        stars = (item for item in query.expressions if item.is_star)
        changed = [alias for star in stars for alias in star.find_all(exp.Alias)]
        for item in (*changed, *query.expressions):
            if item.alias_or_name.lower() != name:
                continue
            is_redefined = name in (part.name.lower() for part in item.find_all(exp.Column))
            if not matching(name, self.columns) or (is_redefined and not item.find(*OF_MANY_ROWS)):
                return item.unalias(), source
            if name not in self._taken:
                self._taken.add(name)
                note(f"{self.name} works out {quoted(column.name)}, but the table's own is used.")
            return None
        return self._definition(exp.column(column.name), source)
