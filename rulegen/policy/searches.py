"""Recognise the ways in which SQL looks for a piece of text, other than LIKE."""

import re

from sqlglot import exp

from rulegen.interface import option_name
from rulegen.sql.statement import Node, Statement

PLAIN_WORD = r"(?:[^\\.^$*+?()\[\]{}|]|\\[^\w\s<>])+"
# For a position's comparison with a number: the shape, and whether the piece is then there.
POSITION_TESTS = dict.fromkeys([(">", 0), (">=", 1), ("<>", 0)], ("%{1}%", True))
POSITION_TESTS |= dict.fromkeys([("<=", 0), ("<", 1), ("=", 0)], ("%{1}%", False))
POSITION_TESTS |= {("=", 1): ("{1}%", True), ("<>", 1): ("{1}%", False)}
REGULAR_EXPRESSIONS = exp.RegexpLike, exp.RegexpILike, exp.RegexpFullMatch


def listed_words(
    statement: Statement, node: Node, pattern: str
) -> tuple[list[tuple[str, str]], bool]:
    """Return each word of a regular expression with its shape, and whether letter case counts."""
    dialect, flag = statement.dialect.name, node.args.get("flag")
    if dialect in ("portable", "sqlite"):
        raise statement.refuse(
            node,
            "engines differ in how they match a regular expression, and SQLite has none of its"
            f" own. Name the engine with {option_name('dialect')}, or use LIKE.",
        )
    is_exact = dialect != "mysql" and not isinstance(node, exp.RegexpILike)
    if flag:
        if not (flag.is_string and flag.name in ("i", "c")):
            raise statement.refuse(node, "a regular expression may only have the flag i or c.")
        is_exact = flag.name == "c"
    if pattern.startswith("(?i)"):
        pattern, is_exact = pattern.removeprefix("(?i)"), False
    at_start = at_end = isinstance(node, exp.RegexpFullMatch) or dialect == "snowflake"
    if group := re.fullmatch(r"(\^?)\((?:\?:)?(.*)\)(\$?)", pattern):
        at_start, pattern, at_end = at_start or bool(group[1]), group[2], at_end or bool(group[3])
    words = []
    for alternative in pattern.split("|"):
        if not (parts := re.fullmatch(rf"(\^|\.\*)?({PLAIN_WORD})(\$|\.\*)?", alternative)) or (
            (at_start and parts[1] == ".*") or (at_end and parts[3] == ".*")  # . skips no line end
        ):
            raise statement.refuse(
                node, "a regular expression may only list plain words, as in '^(gift|card)'."
            )
        before = "" if at_start or parts[1] == "^" else "%"
        after = "" if at_end or parts[3] == "$" else "%"
        words.append((re.sub(r"\\(.)", r"\1", parts[2]), before + "{1}" + after))
    if _is_duckdb_operator(statement, node) and any("%" in shape for _, shape in words):
        raise statement.refuse(
            node,
            "DuckDB's versions differ on whether ~ must match the whole text. Use regexp_matches.",
        )
    return words, is_exact


def _is_duckdb_operator(statement: Statement, node: Node) -> bool:
    """Whether it may be written with ~, which parses just as regexp_matches does."""
    if statement.dialect.name != "duckdb" or isinstance(node, exp.RegexpFullMatch):
        return False
    before = statement.text[: node.expression.meta.get("start", 0)]
    return not before.rstrip().endswith(",")


def piece_test(node: Node) -> tuple[Node, str, Node, bool] | None:
    """Recognise a search that is written with REPLACE, LEFT, RIGHT or SUBSTRING.

    Return the text, the shape, the piece, and whether the test is true where the piece is there.
    """
    left, right, is_equal = node.this.unnest(), node.expression.unnest(), isinstance(node, exp.EQ)
    if isinstance(left, exp.Replace) and left.this == right and left.expression.is_string:
        is_removed = left.args.get("replacement") == exp.Literal.string("")
        return (right, "%{1}%", left.expression, not is_equal) if is_removed else None
    if not (right.is_string and isinstance(left, exp.Left | exp.Right | exp.Substring)):
        return None
    text, size, shape = left.this, exp.Literal.number(len(right.name)), None
    if isinstance(left, exp.Substring):
        start, length = left.args.get("start"), left.args.get("length")
        if start == exp.Literal.number(1) and length == size:
            shape = "{1}%"
        elif start and not length and start.sql() == f"LENGTH({text.sql()}) + 1 - {size.name}":
            shape = "%{1}"
    elif left.expression == size:
        shape = "{1}%" if isinstance(left, exp.Left) else "%{1}"
    return (text, shape, right, is_equal) if shape else None
