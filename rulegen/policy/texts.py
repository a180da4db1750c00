"""SQL's tests of text as predicates, with each engine's view of letter case."""

import re
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from sqlglot import exp

from rulegen.errors import RulegenError, quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, clean
from rulegen.model.columns.operators import OPERATORS, lowered
from rulegen.model.predicates.predicate import (
    ALWAYS,
    NEVER,
    IsMissing,
    Membership,
    Predicate,
    all_of,
    any_of,
)
from rulegen.policy.idioms import Subject
from rulegen.policy.searches import listed_words
from rulegen.policy.values import INEXPRESSIBLE, Piece, Values
from rulegen.sql.statement import CASELESS, Node, Statement

# A shape says where a piece stands in some text, as `Operator.like` does.
SHAPES: dict[type, str] = {exp.Contains: "%{1}%", exp.StartsWith: "{1}%", exp.EndsWith: "%{1}"}
BACKSLASHING = ("postgres", "mysql", "spark", "bigquery")  # in LIKE, unless it names an ESCAPE


class Texts:
    def __init__(self, statement: Statement, values: Values) -> None:
        self._statement, self._values = statement, values
        self._dialect, self._refuse = statement.dialect.name, statement.refuse
        self.blank_is_null = False  # whether a missing value is taken for NULL, or for ''

    def minds_case(self, text: Any) -> bool:
        """Whether the engine tells upper from lower case when it compares this text."""
        return self._dialect not in CASELESS or (isinstance(text, Subject) and text.is_binary)

    def matching(self, node: Node, text: Any, pattern: Any, wanted: bool) -> Predicate:
        """Return where the text matches a regular expression or, if not `wanted`, does not."""
        if not isinstance(pattern, str):
            raise self._refuse(
                node, "rules can only search for fixed text. Write the text in quotes."
            )
        words, is_exact = listed_words(self._statement, node, pattern)
        is_exact = is_exact or (isinstance(text, Subject) and text.is_binary)
        tests = [self.has(node, text, word, shape, is_exact, wanted) for word, shape in words]
        return any_of(*tests) if wanted else all_of(*tests)

    def compared(self, node: Node, subject: Subject, sign: str, text: Any) -> Predicate:
        column, name, wanted = subject.column, subject.column.name, sign == "="
        if subject.replacements:
            raise self._refuse(node, INEXPRESSIBLE)
        if not isinstance(text, str) or sign not in ("=", "<>"):
            raise other_kind(self._statement, node, column, "numeric")
        if column.read(text) is None:
            return NEVER if wanted and self.blank_is_null else IsMissing(name, negated=not wanted)
        if clean(text) != text:
            raise self._refuse(
                node,
                "rules trim text, so they cannot see the padding around this value. Remove the"
                " spaces.",
            )
        is_exact = self.minds_case(subject)
        if subject.fold or not (is_exact or text.lower() == text.upper()):
            return self.has(node, subject, text, "{1}", is_exact, wanted)
        return Membership(name, (str(column.read(text)),), negated=not wanted)

    def like(
        self, node: Node, text: Any, pattern: Any, escape: str | None, wanted: bool
    ) -> Predicate:
        if not isinstance(pattern, str):
            raise self._refuse(
                node, "rules can only search for fixed text. Write the text in quotes."
            )
        if isinstance(node, exp.Contains) and self._dialect == "sqlserver":
            raise self._refuse(
                node,
                "SQL Server's CONTAINS searches an index of words, which rules cannot."
                " Use LIKE, or make it a column of the table.",
            )
        is_exact = self.minds_case(text)
        if type(node) in SHAPES:
            return self.has(node, text, pattern, SHAPES[type(node)], is_exact, wanted)
        escape = escape or ("\\" if self._dialect in BACKSLASHING else "\0")
        wildcards = "%_[" if self._dialect == "sqlserver" else "%_"
        letter = f"{re.escape(escape)}.|[^{re.escape(wildcards + escape)}]"
        if not (parts := re.fullmatch(f"(?s)(%*)((?:{letter})*)(%*)", pattern)):
            raise self._refuse(
                node, "the only wildcard that rules support is %, at the start or end of a pattern."
            )
        piece = re.sub(f"(?s){re.escape(escape)}(.)", r"\1", parts[2])
        self._check_folding(node, text, piece)
        shape = f"{parts[1][:1]}{{1}}{parts[3][:1]}"
        is_exact = is_exact and self._dialect != "sqlite" and not isinstance(node, exp.ILike)
        return self.has(node, text, piece, shape, is_exact, wanted)

    def _check_folding(self, node: Node, text: Any, piece: str) -> None:
        folded = {new for _, new in text.replacements} if isinstance(text, Subject) else set()
        if self._dialect == "sqlite" and any(map(_sqlite_minds_case, set(piece) - folded)):
            raise self._refuse(
                node,
                "SQLite ignores the case of only some of these letters, which rules cannot do."
                " Make this test a column of the table.",
            )

    def has(
        self, node: Node, text: Any, piece: str, shape: str, is_exact: bool, wanted: bool
    ) -> Predicate:
        """Return where the text has the piece in that shape or, if not `wanted`, lacks it."""
        if isinstance(text, str):
            pattern = shape.replace("%", ".*").format("", re.escape(piece))
            passes = re.fullmatch(pattern, text, re.DOTALL | (0 if is_exact else re.IGNORECASE))
            return ALWAYS if bool(passes) == wanted else NEVER
        if not isinstance(text, Subject):
            raise self._refuse(node, "this looks for text in a number. Compare the number instead.")
        if text.column.kind != "nominal" or not text.is_plain:
            raise other_kind(self._statement, node, text.column, "nominal")
        if not all(_only_tidies(old, new, text, piece) for old, new in text.replacements):
            raise self._refuse(node, INEXPRESSIBLE)
        if text.fold:
            self._check_folding(node, text, piece)
        is_present = IsMissing(text.column.name, negated=True)
        if shape == "{1}" and (not piece or (is_exact and not text.fold)):
            return self.compared(node, replace(text, fold=None), "=" if wanted else "<>", piece)
        if not piece:
            return is_present if wanted else NEVER
        if text.fold and is_exact and text.fold(piece) != piece:
            return NEVER if wanted else is_present
        if not piece.isprintable():
            raise self._refuse(node, "rules can only search for printable text on one line.")
        view = "exact" if is_exact and not text.fold and piece.lower() != piece.upper() else "text"
        [key] = (key for key, op in OPERATORS.items() if (op.takes[0], op.like) == (view, shape))
        sought = Piece(piece if view == "exact" else lowered(piece))
        column = self._values.derived(node, [key], Subject(text.column), sought)
        test = Membership(column.name, (wanted,))
        return test if wanted else all_of(is_present, test)


def other_kind(statement: Statement, node: Node, column: Column, kind: str) -> RulegenError:
    """Return the error for a test that needs the column to be of this kind."""
    name = quoted(column.name)
    advice = f"If it should be {kind}, add {option_name(kind, placeholder=name)}."
    return statement.refuse(node, f"the table's {name} is {column.kind}. {advice}")


def _sqlite_minds_case(letter: str) -> bool:
    """Whether rules would take another letter for this one, though SQLite folds only ASCII."""
    others = {lowered(letter), letter.upper(), "ẞ"} - {letter}
    return not letter.isascii() and any(lowered(other) == lowered(letter) for other in others)


def _only_tidies(old: str, new: str, text: Subject, piece: str) -> bool:
    """Whether a REPLACE does only what rules do anyway before they look for this piece."""
    if old.isspace():
        return new == " " and " " not in piece
    return normalize("NFC", old) == new or (text.fold is str.lower and lowered(old) == new)
