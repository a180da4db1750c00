"""Prepare a person's query to run whole, on other rows than its table's."""

from collections.abc import Collection, Mapping

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.optimizer.scope import traverse_scope

from rulegen.errors import some
from rulegen.model.columns.column import matching
from rulegen.sql.statement import Statement
from rulegen.sql.syntax import Dialect

INPUT = "rulegen_input"


class WholeQuery:
    def __init__(self, statement: Statement, query: exp.Expr) -> None:
        self._statement, self._query = statement, query
        self._tables = [
            source
            for scope in traverse_scope(query)
            for source in scope.sources.values()
            if isinstance(source, exp.Table)
        ]

    @property
    def obstacle(self) -> str | None:
        """Return why probe rows cannot stand in for what the query reads, if they cannot."""
        tables = sorted({exp.table_name(table).lower() for table in self._tables})
        if len(tables) != 1 or not all(table.name for table in self._tables):
            return (
                f"it reads {some(tables) or 'no table'}, and probe rows can replace only a single"
                " table"
            )
        if not self._statement.is_output:
            return "it does not return the CASE"
        if self._statement.reads_earlier_statement:
            return "it reads what an earlier statement makes"
        if not all("start" in part.meta for table in self._tables for part in table.parts):
            return f"probe rows cannot replace {some(tables)}"
        if self._statement.stored:
            return "it works out a value that the rules read as a column"
        return None

    def redefines(self, names: Collection[str]) -> bool:
        """Return whether the query gives one of these names to a value that it works out."""
        aliases = [alias.alias for alias in self._query.find_all(exp.Alias)]
        for table_alias in self._query.find_all(exp.TableAlias):
            aliases += [column.name for column in table_alias.columns]
        wanted = [name for name in names if not matching(name, self._statement.stored)]
        return any(matching(alias, wanted) for alias in aliases)

    def text(self, dialect: Dialect, on_probes: bool) -> str:
        """Return the query as it was written, translated only for another dialect."""
        statement, text = self._statement, self._statement.text
        start, end = self._span()
        text = text[:end]
        places = {table.parts[0].meta["start"]: table for table in self._tables if on_probes}
        for place, table in sorted(places.items(), reverse=True):
            alias = "" if table.alias else f" AS {table.this.sql(statement.glot)}"
            text = text[:place] + INPUT + alias + text[table.this.meta["end"] + 1 :]
        if statement.glot is not None and dialect is statement.dialect:
            return text[start:]
        return statement.written(sqlglot.parse_one(text[start:], statement.glot), dialect)

    def _span(self) -> tuple[int, int]:
        """Return where the query starts and ends in the file."""
        inside = min(node.meta["start"] for node in self._query.walk() if "start" in node.meta)
        tokens = sqlglot.tokenize(self._statement.text, self._statement.glot)
        ends = [token.start for token in tokens if token.token_type is TokenType.SEMICOLON]
        after = max((end for end in ends if end < inside), default=-1)
        end = min((end for end in ends if end > inside), default=len(self._statement.text))
        depth, start = 0, None
        for token in (token for token in tokens if after < token.start < end):
            depth += (token.token_type is TokenType.L_PAREN) - (
                token.token_type is TokenType.R_PAREN
            )
            if start is None and token.token_type in (TokenType.SELECT, TokenType.WITH):
                depth, start = 0, token.start
            elif start is not None and depth < 0:
                return start, token.start
        return start or 0, end

    def over(self, text: str, rows: str, inputs: Mapping[str, str], dialect: Dialect) -> str:
        """Return `text` reading these rows. A column that the rules do not read is NULL."""
        cells = {"rulegen_row": "rulegen_row"}
        for column in self._query.find_all(exp.Column):
            name, matches = column.name, matching(column.name, list(inputs))
            if not column.is_star and (matches or name.lower() in self._statement.table_reads):
                cell = dialect.identifier(inputs[matches[0]]) if matches else "NULL"
                spelt = dialect.identifier(name) if column.this.args.get("quoted") else name
                cells.setdefault(name.lower(), f"{cell} AS {spelt}")
        probes = f"SELECT {', '.join(cells.values())} FROM {rows} AS probe_rows"
        return f"WITH {INPUT} AS ({probes}) {self.selecting(text, dialect, [])}"

    def selecting(self, text: str, dialect: Dialect, others: list[str]) -> str:
        """Return a query for the answer and then these columns, or for all if it has no name."""
        answer = self._statement.answer
        identifier = answer.item and answer.item.args.get("alias")
        name = answer.name or "*"
        if identifier and identifier.args.get("quoted"):
            name = dialect.identifier(name)
        return f"SELECT {', '.join([name, *others])} FROM (\n{text}\n) AS whole_query"

    @property
    def answer_place(self) -> int:
        """Return the position of the answer in a row of `selecting`."""
        answer = self._statement.answer
        if answer.name or not (answer.item and answer.item.parent):
            return 0
        items, place = answer.item.parent.expressions, answer.item.index or 0
        return place - len(items) if any(item.is_star for item in items[:place]) else place
