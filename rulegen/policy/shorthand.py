"""Read a cell of a decision table: a condition in full, or in short, as `60..95` or `not a, b`."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.model.columns.column import DASHES, Column
from rulegen.model.language.parser import ConditionParser
from rulegen.model.language.values import (
    FURTHER_CONDITION,
    JOIN_WITH_AND,
    TRUTHS,
    unknown_value,
    value_of,
    values_between,
)
from rulegen.model.language.words import name_of
from rulegen.model.predicates.predicate import (
    ALWAYS,
    IsMissing,
    Membership,
    Predicate,
    all_of,
    any_of,
)
from rulegen.model.predicates.regions import Space
from rulegen.policy.ranges import MISSING, SIGN, THROUGH, RangeReader

ANY = ("", "*", *DASHES)
ANY_WORDS = ("any", "any value", "anything", "all")
PRESENCE = re.compile(rf"(?i)(?:is\s+)?(?:(not\s+)?(?:{'|'.join(MISSING)})|(present))")
# The words with which a condition goes on after the name of its column.
VERB = re.compile(r"(?i)(is|contains|starts|ends|equals|exactly|does)[\s(]")
BRACKETED_LIST = re.compile(r"(?is)(?:(not)\s*(?:in\s*)?|in\s*)\((.*)\)")
NEGATION = re.compile(r"(?i)not\s+|<>|!=|≠")
QUOTED = r'"(?:[^"]|"")*"|“[^”]*”|' + r"'(?:[^']|'')*'"
SEPARATOR = r"\s*[,;|]\s*(?:or\s+)?|\s+or\s+"
ITEM = re.compile(rf"(?is)(?:({QUOTED})|(.+?))(?:(?:{SEPARATOR})(?=.)|[\s,;]*$)")


class CellParser(ConditionParser):
    """Parses a condition in full, in which a value that no row has needs quotes."""

    def _value(self, column: Column) -> Any:
        self.take("")
        start = self.at
        value = super()._value(column)
        is_bare = self._is_typed and self.text[start] not in "\"'"
        if is_bare and column.kind == "nominal" and column.seen and value not in column.seen.values:
            self.fail(f"{unknown_value(value, column.seen.values)}.", start)
        return value


class CellReader:
    """Reads the cells under one heading."""

    def __init__(
        self,
        space: Space,
        column: Column,
        delimiter: str | None,
        numbers: Callable[[], Sequence[float]],
    ) -> None:
        self._space, self._column = space, column
        self._ranges = RangeReader(space, column, delimiter, numbers)
        self._has_decimal_points = column.spelling.decimal == "." and delimiter != ";"
        self._seen = dict.fromkeys(column.seen.values if column.seen else ())
        self._spellings: dict[str, list[str]] = {}  # of each value, whatever its letter case
        for value in self._seen:
            self._spellings.setdefault(value.casefold(), []).append(value)

    def predicate(self, text: str, where: str, in_full: bool) -> Predicate:
        """Read a cell. With `in_full`, rulegen wrote the sheet, which so has no shorthand."""
        column, self._where = self._column, where
        if text in ANY and text in self._seen:
            raise RulegenError(
                f"{where}: {text} could mean any value, but it is also a value in this column."
                f" Write = {text} for that value, or leave the cell empty for any value."
            )
        if text in ANY or (text.lower() in ANY_WORDS and not self.is_value(text)):
            return ALWAYS
        if in_full:
            return self._parsed(text, is_typed=False)
        if self.is_value(text):
            return self._value(text)
        if presence := PRESENCE.fullmatch(text):
            return IsMissing(column.name, negated=any(presence.groups()))
        if named := re.search(rf"(?i)(?<!\w){re.escape(name_of(column))}(\s*({SIGN})|\s)", text):
            try:
                return self._parsed(text)
            except RulegenError:
                if column.kind != "nominal" or named[2]:  # a value may hold the column's name
                    raise
        is_full_list = re.match(r"(?i)(not\s+)?in\s*\(.*\)\s+\w", text)  # more follows the list
        if VERB.match(text) or (is_full_list and not column.is_ordered):
            return self._parsed(text, about=column)
        with self._locating():
            return self._shorthand(text)

    def is_value(self, text: str) -> bool:
        """Whether some row has this text, in any letter case."""
        return text.casefold() in self._spellings

    @contextmanager
    def _locating(self) -> Iterator[None]:
        try:
            yield
        except RulegenError as error:
            raise RulegenError(f"{self._where}: {str(error).removesuffix('.')}.") from None

    def _parsed(self, text: str, about: Column | None = None, is_typed: bool = True) -> Predicate:
        parser = CellParser(text, self._space.column, self._where, is_typed=is_typed)
        predicate = parser.predicate(about)
        for column in parser.column.values():
            self._space.add(column)
        return predicate

    def _shorthand(self, text: str) -> Predicate:
        """Read a list of values or comparisons, which may be negated."""
        if bracketed := BRACKETED_LIST.fullmatch(text):
            inside = bracketed[2].strip()
            if self._has_decimal_points and re.fullmatch(r"\d+,\d\d?", inside):
                inside = inside.replace(",", ", ")  # in a list's brackets, 1,2 is two numbers
            listed = self._listed(inside)
            return self._all_but(listed) if bracketed[1] else listed
        negation = NEGATION.match(text)
        is_word = bool(negation and negation[0][0].isalpha())
        if not negation or (self._column.is_ordered and not is_word):
            return self._listed(text)
        rest = text[negation.end() :].strip()
        blanks = re.search(rf"(?i)(?:{SEPARATOR})({'|'.join(MISSING)})$", rest)
        if not blanks or self.is_value(blanks[1]):
            return self._all_but(self._listed(rest))
        if is_word:
            raise RulegenError(
                f"{quoted(text)} does not show whether a blank passes. Write not(a, b) if a blank"
                " should fail, or '<> a, b or missing' if it should pass"
            )
        others = self._all_but(self._listed(rest[: blanks.start()]))
        return any_of(others, IsMissing(self._column.name))

    def _all_but(self, listed: Predicate) -> Predicate:
        return all_of(IsMissing(self._column.name, negated=True), self._space.negation(listed))

    def _listed(self, text: str) -> Predicate:
        if self._column.is_ordered:
            return self._ranges.predicate(text)
        if not self.is_value(text):
            text = re.sub(r"^==?\s*", "", text)
        if self.is_value(text):
            return self._value(text)
        if not text:
            raise RulegenError("a value is missing from this cell")
        return any_of(*(self._item(*item) for item in ITEM.findall(text)))

    def _item(self, in_quotes: str, text: str) -> Predicate:
        """Read one item of a list. Exactly one of the two arguments is filled."""
        column = self._column
        if in_quotes:
            quote = in_quotes[-1]
            return self._value(in_quotes[1:-1].replace(quote * 2, quote).strip(), is_quoted=True)
        if self.is_value(text):
            return self._value(text)
        if text.lower() in MISSING:
            return IsMissing(column.name)
        if FURTHER_CONDITION.search(text):
            raise RulegenError(JOIN_WITH_AND)
        run = re.fullmatch(rf"(?i)(?:from\s+|\[)?(.+?)(?:{THROUGH}|-)(.+?)\]?", text)
        if run and column.order:
            first, last = (value_of(end, column) for end in run.groups())
            return Membership(column.name, values_between(first, last, column))
        if column.kind == "boolean" or (self._seen and self._spellings.keys() <= TRUTHS.keys()):
            return self._truth(text)
        return self._value(text)

    def _truth(self, text: str) -> Predicate:
        """Read yes or no in any of their spellings, for a column that holds nothing else."""
        if (truth := TRUTHS.get(text.lower())) is None:
            raise RulegenError(f"expected yes or no here, not {quoted(text)}")
        if self._column.kind == "boolean":
            return Membership(self._column.name, (truth,))
        values = tuple(value for value in self._seen if TRUTHS[value.casefold()] == truth)
        return Membership(self._column.name, values) if values else self._value(text)

    def _value(self, text: str, is_quoted: bool = False) -> Predicate:
        spellings = self._spellings.get(text.casefold(), [])
        if spellings:
            return Membership(self._column.name, (text,) if text in spellings else tuple(spellings))
        value = value_of(text, self._column)
        if self._column.kind == "nominal" and not (is_quoted or self._column.formula):
            raise RulegenError(unknown_value(text, self._seen))
        if self._seen:
            note(f"{self._where}: no row has {quoted(text)}. {suggest(text, self._seen)}")
        return Membership(self._column.name, (value,))
