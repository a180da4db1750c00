"""Find the CASE in SQL that a person wrote. The SQL is parsed, never run."""

import logging
import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from rulegen.errors import RulegenError, note, quoted, some
from rulegen.model.columns.column import matching
from rulegen.model.language.words import printable
from rulegen.sql.dialects import Dialect, find_dialect
from rulegen.sql.header import own_dialect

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


class Statement:
    def __init__(
        self, text: str, name: str, dialect: str | None, alias: str | None, columns: Sequence[str]
    ) -> None:
        """`columns` are the table's. What a subquery works out from them is written into `case`."""
        self.text, self.name, self.columns = _without_dbt(text), name, columns
        self.is_own = own_dialect(text) is not None
        self.dialect = find_dialect(dialect or own_dialect(text))
        self.glot = GLOT_NAMES.get(self.dialect.name, self.dialect.name)
        self._tables: dict[str, str] = {}  # of each column that names one
        self._taken: set[str] = set()  # from the table, though a subquery works them out
        self.case = self._inlined(*self._chosen(self._parsed(), alias))

    def alone(self, names: Mapping[str, str], dialect: Dialect) -> str:
        """The CASE for a table with these names. In another dialect, x / 0 is NULL."""
        case = self.case.copy()
        for column in list(case.find_all(exp.Column)):
            name = next((names[own] for own in matching(column.name, list(names))), column.name)
            column.replace(exp.var(dialect.identifier(name)))
        for division in (
            list(case.find_all(exp.Div)) if self.glot is None or dialect is not self.dialect else ()
        ):
            guarded = exp.Nullif(this=division.expression.copy(), expression=exp.Literal.number(0))
            division.set("expression", guarded)
        return case.sql(GLOT_NAMES.get(dialect.name, dialect.name), comments=False)

    def line_of(self, node: Node) -> int:
        while not (lines := [own.meta["line"] for own in node.walk() if "line" in own.meta]):
            if not node.parent:
                return 1
            node = node.parent
        return int(min(lines))

    def refuse(self, node: Node, problem: str) -> RulegenError:
        text = printable(node.sql(self.glot, comments=False))
        text = text if len(text) <= 120 else text[:119] + "…"
        return RulegenError(f"{self.name}, line {self.line_of(node)}: {problem}\n  {text}")

    def comment_above(self, when: Node) -> list[str]:
        """The lines that stand directly above a WHEN which starts its own."""
        starts = [own.meta["start"] for own in when.walk() if "start" in own.meta]
        if not starts or not (place := bisect(self._whens, min(starts))):
            return []
        *above, before = self.text[: self._whens[place - 1]].rsplit("\n", 50)
        found: list[str] = []
        while above and before.strip().upper() in ("", "CASE"):
            if not (comment := COMMENT.fullmatch(above.pop())):
                break
            found.insert(0, comment[1].strip())
        return [line for line in found if line.strip("-=*# ")]

    @cached_property
    def _whens(self) -> list[int]:
        tokens = sqlglot.tokenize(self.text, self.glot)
        return [token.start for token in tokens if token.token_type is TokenType.WHEN]

    def _parsed(self) -> list[Node]:
        advice = "Correct it" + ", or name its --dialect" * (self.glot is None)
        try:
            return [own for own in sqlglot.parse(self.text, self.glot) if own]
        except ParseError as error:
            first = error.errors[0] if error.errors else {"line": 1, "highlight": ""}
            where = f", line {first['line']}: cannot read the SQL at {quoted(first['highlight'])}"
        except SqlglotError:
            where = ": a quote or a comment is never closed"
        raise RulegenError(f"{self.name}{where}. {advice}.")

    def _candidates(self, statement: Node) -> Iterator[tuple[int, str, Node, Scope | None]]:
        """Each with its depth and its name."""
        if not isinstance(statement, exp.Query | exp.Create | exp.Insert):
            yield 0, statement.alias, statement.unalias().unnest(), None
            return
        for scope in traverse_scope(statement):
            for own in scope.expression.expressions if not scope.is_subquery else ():
                yield own.depth, own.alias, own.unalias().unnest(), scope

    def _chosen(self, statements: list[Node], alias: str | None) -> tuple[Node, Scope | None]:
        found = [own for statement in statements for own in self._candidates(statement)]
        if self.is_own and found and not alias:  # whose answer comes first
            return min(found, key=lambda own: own[0])[2:]
        cases = [own for own in found if isinstance(own[2], exp.Case | exp.If)]
        names = [own[1] or "(no name)" for own in cases]
        if not cases:
            raise RulegenError(
                f"{self.name} has no CASE that stands alone, or is a whole column of a SELECT."
            )
        if alias:
            cases = [own for own in cases if matching(alias, [own[1]])]
            if not cases:
                raise RulegenError(f"--as: no CASE is {quoted(alias)}. There are: {some(names)}.")
        outermost = [own for own in cases if own[0] == min(depth for depth, *_ in cases)]
        if outermost[1:]:
            advice = "Keep one in the file" if alias else "Choose one with --as NAME"
            raise RulegenError(f"{self.name} has several CASEs: {some(names)}. {advice}.")
        return outermost[0][2:]

    def _inlined(self, node: Node, scope: Scope | None) -> Node:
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
        """A total stands for the table's column that the SELECT calls it by."""
        for own in scope.expression.expressions if scope else ():
            if own.unalias() == total and matching(own.alias, self.columns):
                return exp.column(own.alias)
        raise self.refuse(
            total, "a rule sees one row. Give this a name in the SELECT, and the table that column."
        )

    def _definition(self, column: exp.Column, scope: Scope) -> tuple[Node, Scope] | None:
        """Unless the table has the finished column."""
        for name, (_, source) in scope.selected_sources.items():
            is_meant = isinstance(source, Scope) and column.table.lower() in ("", name.lower())
            if is_meant and (found := self._definition_in(source, column)):
                return found
        return None

    def _definition_in(self, source: Any, column: exp.Column) -> tuple[Node, Scope] | None:
        name, query = column.name.lower(), source.expression
        if isinstance(query, exp.SetOperation):
            for own in query.find_all(exp.Select):
                picked = (part for part in own.expressions if not isinstance(part, exp.Column))
                if any(name in (c.name.lower() for c in p.find_all(exp.Column)) for p in picked):
                    raise self.refuse(column, "a UNION works this out. Import the CASE alone.")
            return None
        stars = (own for own in query.expressions if own.is_star)
        changed = [alias for star in stars for alias in star.find_all(exp.Alias)]
        for own in (*changed, *query.expressions):
            if own.alias_or_name.lower() != name:
                continue
            is_redefined = name in (part.name.lower() for part in own.find_all(exp.Column))
            if not matching(name, self.columns) or (is_redefined and not own.find(*OF_MANY_ROWS)):
                return own.unalias(), source
            if name not in self._taken:
                self._taken.add(name)
                note(f"{self.name} works out {quoted(column.name)}, but the table's own is used.")
            return None
        return self._definition(exp.column(column.name), source)
