"""Find the CASE in SQL that a person wrote. The SQL is parsed, never run."""

import logging
import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, SqlglotError

from rulegen.errors import RulegenError, note, option_error, quoted, some
from rulegen.interface import option_name
from rulegen.model.columns.column import matching
from rulegen.model.language.words import printable
from rulegen.sql.dialects import find_dialect
from rulegen.sql.header import header_dialect
from rulegen.sql.inlining import inline_definitions
from rulegen.sql.joins import origins_note
from rulegen.sql.lineage import Lineage
from rulegen.sql.outputs import Output, Unproved, Value
from rulegen.sql.syntax import Dialect

Node = exp.Expr
GLOT_NAMES = {"portable": None, "sqlserver": "tsql"}  # where sqlglot's differ
CASELESS = ("mysql", "sqlserver")  # in their default collations
ONLY_DOUBLES = ("sqlite", "snowflake", "bigquery")
SINGLE_PRECISION_BITS = 24
DIALECTS = ("postgres", "mysql", "sqlserver", "bigquery", "snowflake", "spark", "duckdb", "sqlite")
DBT_CALL = re.compile(r"\{\{-?\s*(config|ref|source)\s*\((.*?)\)\s*-?\}\}", re.DOTALL)
QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""", re.DOTALL)
COMMENT = re.compile(r"\s*(?:--+|#|/\*+)(.*?)(?:\*+/)?\s*")

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of statements that we pass over


def _without_dbt(text: str) -> str:
    """Drop each `config`, and turn each `ref` and `source` into the name of a table."""
    position = 0
    while call := DBT_CALL.search(text, position):
        start, rest = call.start(), text[call.start() :]
        # A hook is quoted text that may have calls of its own.
        masked = QUOTED.sub(lambda string: "_" * len(string[0]), rest)
        whole_call = DBT_CALL.match(masked)
        end = start + whole_call.end() if whole_call else call.end()
        table = "" if call[1] == "config" else "_".join(["dbt", *re.findall(r"\w+", call[2])])
        text = text[:start] + table + "\n" * text.count("\n", start, end) + text[end:]
        position = start + len(table)
    return text


def _written_parts(node: Node) -> Iterator[Node]:
    """Yield the parts of an expression, but not those of a definition written elsewhere."""
    return node.walk(prune=lambda part: "is_inlined" in part.meta)


def _with_fallback(node: Node) -> Node:
    """Turn `COALESCE(CASE …, 'x')` into a CASE that answers 'x' for NULL, where that is exact."""
    if not isinstance(node, exp.Coalesce) or len(node.expressions) != 1:
        return node
    case, fallback = node.this.unnest().copy(), node.expressions[0]
    if not isinstance(case, exp.Case) or not isinstance(fallback, exp.Literal):
        return node
    case.set("default", case.args.get("default") or exp.null())
    for answer in [*(arm.args["true"] for arm in case.args["ifs"]), case.args["default"]]:
        if isinstance(answer, exp.Null):
            answer.replace(fallback.copy())
        elif not isinstance(answer, exp.Literal):
            return node
    return case


class Statement:
    def __init__(
        self, text: str, name: str, dialect: str | None, alias: str | None, columns: Sequence[str]
    ) -> None:
        """`columns` are the table's. What a subquery works out from them is written into `case`."""
        self.text, self.name, self.columns = _without_dbt(text), name, columns
        self.dialect = find_dialect(dialect or header_dialect(text))
        self.glot = GLOT_NAMES.get(self.dialect.name, self.dialect.name)
        self.query: Node | None = None  # that gives the answer, unless the CASE is bare
        self.is_output = True  # the answer is a column of the query's result
        self.reads_earlier_statement = False
        statements = self._parsed()
        if header_dialect(text):
            for statement in statements:
                inline_definitions(statement)
        self.answer = self._chosen(statements, alias)
        value = self._value(self.answer)
        value = value.definition or value
        self.case, self.stored = _with_fallback(value.node), sorted(value.stored)
        for column in self.stored:
            note(f"{name} works out {quoted(column)}, but the table's column of that name is used.")
        if value.origins:
            note(origins_note(name, value.origins))
        if not isinstance(self.case, exp.Case | exp.If) and not header_dialect(text):
            choose = option_name("as_name", placeholder="NAME")
            raise self.refuse(
                self.answer.item or self.case,
                "the answer must be a whole CASE. Move this expression inside the CASE, or choose"
                f" another column with {choose}.",
            )

    def alone(self, names: Mapping[str, str], dialect: Dialect) -> str:
        """Return the CASE over columns with these names. In another dialect, x / 0 is NULL."""
        case = self.case.copy()
        for column in list(case.find_all(exp.Column)):
            name = next((names[match] for match in matching(column.name, list(names))), column.name)
            column.replace(exp.var(dialect.identifier(name)))
        return self.written(case, dialect)

    def written(self, node: Node, dialect: Dialect) -> str:
        """Return the SQL in a dialect. Outside its own, each x / 0 in the node becomes NULL."""
        is_foreign = self.glot is None or dialect is not self.dialect
        for division in reversed(list(node.find_all(exp.Div))) if is_foreign else ():
            guarded = exp.Nullif(this=division.expression.copy(), expression=exp.Literal.number(0))
            division.set("expression", guarded)
        return node.sql(GLOT_NAMES.get(dialect.name, dialect.name), comments=False)

    def line_of(self, node: Node) -> int:
        while not (
            lines := [part.meta["line"] for part in _written_parts(node) if "line" in part.meta]
        ):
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
        placed = [node for node in _written_parts(when) if "start" in node.meta]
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

    def is_single_precision(self, cast: exp.Cast) -> bool:
        """Whether the engine may give the result of this cast fewer digits than a double has."""
        is_float = cast.to.is_type(exp.DataType.Type.FLOAT)
        if self.dialect.name in ONLY_DOUBLES or not (is_float or cast.to.is_type("double")):
            return False
        bits = [int(size.name) for size in cast.to.expressions if size.name.isdecimal()]
        if bits:
            return bits[0] <= SINGLE_PRECISION_BITS
        if is_float and self.dialect.name == "sqlserver":
            return self._mentions_real  # its FLOAT is a double, but the parser reads REAL as FLOAT
        return is_float

    @cached_property
    def _mentions_real(self) -> bool:
        tokens = sqlglot.tokenize(self.text, self.glot)
        return any(t.token_type is TokenType.FLOAT and t.text.upper() == "REAL" for t in tokens)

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
        if "{%" in self.text:
            line = self.text.count("\n", 0, self.text.index("{%")) + 1
            raise RulegenError(
                f"{self.name}, line {line}: this is a dbt macro. Import the compiled SQL."
            )
        for other in DIALECTS:
            with suppress(SqlglotError):
                statements = sqlglot.parse(self.text, GLOT_NAMES.get(other, other))
                if not any(isinstance(statement, exp.Command) for statement in statements):
                    advice = f"It can be read with {option_name('dialect', other)}"
                    break
        raise RulegenError(f"{self.name}{where}. {advice}.")

    def _value(self, output: Output) -> Value:
        try:
            return output.value(output.name or "")
        except Unproved as error:
            raise self.refuse(error.node or output.item or exp.null(), error.problem) from None

    def _chosen(self, statements: list[Node], alias: str | None) -> Output:
        """Return the result's one column that comes from a CASE, or the one with this alias."""
        size = sum(1 for statement in statements for _ in statement.walk())
        lineage = Lineage(self.columns, size, self.refuse)
        results: list[tuple[Output, Node]] = []
        inner: list[tuple[Output, Node]] = []
        views: dict[str, Node] = {}
        readers = []  # the statements that read an earlier one's view
        for statement in statements:
            known = len(lineage.inner_outputs)
            try:
                outputs = lineage.read(statement)
            except SqlglotError:
                raise self.refuse(statement, "two tables have the same name. Rename one.") from None
            tables = {table.name.lower() for table in statement.find_all(exp.Table)}
            if outputs and (read := [id(views[table]) for table in tables if table in views]):
                results = [pair for pair in results if id(pair[1]) not in read]
                readers.append(id(statement))
            results += [(output, statement) for output in outputs]
            inner += [(output, statement) for output in lineage.inner_outputs[known:]]
            if isinstance(statement, exp.Create) and outputs:
                views |= {t.name.lower(): statement for t in statement.this.find_all(exp.Table)}
        if header_dialect(self.text) and results and not alias:
            output, statement = results[0]  # in generated SQL the answer is first
        else:
            output, statement = self._only_case(results, inner, alias)
        self.table_reads = lineage.table_reads
        self.is_output = any(output is result for result, _ in results)
        self.reads_earlier_statement = id(statement) in readers
        query = (
            statement.expression if isinstance(statement, exp.Create | exp.Insert) else statement
        )
        self.query = query.unnest() if isinstance(query, exp.Query) else None
        return output

    def _only_case(
        self,
        results: list[tuple[Output, Node]],
        inner: list[tuple[Output, Node]],
        alias: str | None,
    ) -> tuple[Output, Node]:
        """Choose among the result's columns. One that only a subquery has must be asked for."""
        cases = [pair for pair in results if pair[0].has_case]
        by_item = {id(pair[0].item): pair for pair in inner if pair[0].has_case}
        hidden = [p for p in by_item.values() if p[0].item and p[0].item.find(exp.Case, exp.If)]
        names = some(dict.fromkeys(output.name or "(no name)" for output, _ in cases or hidden))
        choose = f"Choose one with {option_name('as_name', placeholder='NAME')}"
        if not cases and not hidden:
            raise RulegenError(
                f"{self.name} has no CASE to import. The CASE must stand alone, or be a whole"
                " column of a SELECT."
            )
        if alias:
            cases = [pair for pair in cases if matching(alias, [pair[0].name or ""])]
            cases = cases or [pair for pair in hidden if matching(alias, [pair[0].name or ""])]
            if not cases:
                raise option_error(
                    "as_name", f"no CASE is named {quoted(alias)}. There are: {names}."
                )
        if not cases:
            raise RulegenError(f"{self.name} returns none of its CASEs: {names}. {choose}.")
        if cases[1:]:
            advice = "Keep one in the file" if alias else choose
            raise RulegenError(f"{self.name} has several CASEs: {names}. {advice}.")
        return cases[0]
