"""Read a cell of a decision table: a condition in full, or in short, as `60..95` or `not a, b`."""

import re
from contextlib import suppress
from typing import Any

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.model.columns.column import DASHES, NUMBER, Column, matching, show
from rulegen.model.language.parser import (
    FURTHER_CONDITION,
    JOIN_WITH_AND,
    ConditionParser,
    bound_of,
    value_of,
)
from rulegen.model.language.words import name_of
from rulegen.model.predicates.predicate import (
    ALWAYS,
    IsMissing,
    Membership,
    Predicate,
    all_of,
    any_of,
    compared,
)
from rulegen.model.predicates.regions import Space

ANY = ("", "*", *DASHES)
MISSING = ("missing", "blank", "null")
SIGN = r"<=|>=|<>|!=|=<|=>|==?|[<>≤≥≠]"
RANGE = re.compile(r"(.+?)\s*(?:\.\.\.?|…|\bto\b|–)\s*(.+)|(\d[\d.,]*)\s*-\s*(\d[\d.,]*)")
# The words with which a condition goes on after the name of its column.
VERB = re.compile(
    r"(?i)(?=\w+[\s(])(is|in\s*\(|not\s+in\s*\(|contains|starts|ends|equals|exactly|does|from)"
)


class CellReader:
    def __init__(self, space: Space, column: Column, where: str, delimiter: str | None) -> None:
        self._space, self._column, self._where, self._delimiter = space, column, where, delimiter
        self._seen = column.seen.values if column.seen else ()

    def predicate(self, text: str, in_full: bool) -> Predicate:
        """Read a cell. With `in_full`, the sheet is known to use no shorthand."""
        column = self._column
        if text in ANY and text in self._seen:
            raise self._error(f"{text} is a value too. Write = {text}, or leave it empty.")
        if text in ANY or (text.lower() == "any" and not matching(text, self._seen)):
            return ALWAYS
        if in_full:
            return self._parsed(text)
        if text in self._seen:
            return Membership(column.name, (text,))
        if re.search(rf"(?i)(?<!\w){re.escape(name_of(column))}\s*({SIGN}|\s)", text):
            try:
                return self._parsed(text)
            except RulegenError:
                if column.kind != "nominal":  # whose values may hold the column's name
                    raise
        if VERB.match(text):
            return self._parsed(text, about=column)
        if column.kind == "boolean" and column.formula:
            text = {"yes": "true", "no": "false"}.get(text.lower(), text)
        return self._comparisons(text) if column.is_ordered else self._values(text)

    def _error(self, problem: str) -> RulegenError:
        return RulegenError(f"{self._where}: {problem}")

    def _parsed(self, text: str, about: Column | None = None) -> Predicate:
        parser = ConditionParser(text, self._space.column, self._where)
        predicate = parser.predicate(about)
        for column in parser.column.values():
            self._space.add(column)
        return predicate

    def _values(self, text: str) -> Predicate:
        """Read a list such as `a, b or c`, which may follow `=` or `not`."""
        sign = re.match(r"(?i)(?P<negation>not\s+|<>|!=|≠)|==?", text)
        text = text[sign.end() if sign else 0 :].strip()
        items = re.findall(r'"[^"]*"|[^\s,;|](?:(?!\s+or\s)[^,;|])*', text)
        is_listed = any_of(*map(self._value, [text] if text in self._seen else items))
        if sign and sign["negation"]:
            is_present = IsMissing(self._column.name, negated=True)
            return all_of(is_present, self._space.negation(is_listed))
        return is_listed

    def _value(self, item: str) -> Predicate:
        name, text = self._column.name, re.sub(r"^or\s+", "", item).strip().strip('"')
        alike = [value for value in self._seen if value.casefold() == text.casefold()]
        if not alike and text.lower() in MISSING:
            return IsMissing(name)
        if not alike and '"' not in item and FURTHER_CONDITION.search(text):
            raise self._error(JOIN_WITH_AND)
        if self._seen and not alike:
            note(f"{self._where}: no row has {quoted(text)}. {suggest(text, self._seen)}")
        try:
            return Membership(
                name, (alike[0] if len(alike) == 1 else value_of(text, self._column),)
            )
        except RulegenError as error:
            raise self._error(f"{error}.") from None

    def _comparisons(self, text: str) -> Predicate:
        """Read comparisons of a number or a date, which `and`, `or` and commas may join."""
        if re.fullmatch(r"[>≥][^<≤]*[,;]\s*[<≤].*", text):
            raise self._error(f"join the parts of {quoted(text)} with 'and' or 'or'.")
        alternatives = re.split(r"(?i)\s*(?:,\s|;|\bor\b)\s*", text)
        conjunctions = (re.split(r"(?i)\s*(?:\band\b|&)\s*", part) for part in alternatives)
        return any_of(*(all_of(*map(self._comparison, parts)) for parts in conjunctions))

    def _comparison(self, text: str) -> Predicate:
        name = self._column.name
        if text.lower() in MISSING:
            return IsMissing(name)
        if signed := re.fullmatch(rf"({SIGN})\s*(.+)", text):
            return compared(name, signed[1], self._bound(signed[2]))
        if ends := RANGE.fullmatch(text):
            low, high = map(self._bound, filter(None, ends.groups()))
            inside = all_of(compared(name, ">=", low), compared(name, "<=", high))
            if not self._space.normal_form(inside):
                raise self._error(f"nothing is in {quoted(text)}. Put the lower end first.")
            return inside
        return compared(
            name, ">=" if text.endswith("+") else "=", self._bound(text.removesuffix("+"))
        )

    def _bound(self, text: str) -> Any:
        """Read a number or a day that is written plainly, or as the table spells its cells."""
        text, column = text.strip(), self._column
        if self._delimiter == ";" and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text):
            raise self._error(
                f"the point in {text} may part thousands or decimals. Leave it out, or add a 0 at"
                " the end."
            )
        is_grouped = "." in column.spelling.thousands and re.fullmatch(r"\d{1,3}\.\d{3}", text)
        is_plain = re.fullmatch(r"\d{4}-\d\d-\d\d", text) or NUMBER.fullmatch(text)
        bound = bound_of(text, column) if is_plain and not is_grouped else None
        if (is_grouped or not is_plain) and ":" not in text:
            with suppress(RulegenError):
                value = column.read(text)
                bound = None if value is None else bound_of(show(value), column)
        if bound is None:
            example = "2024-03-31" if column.kind == "date" else "1500.5"
            raise self._error(f"cannot read {quoted(text)}. Write it as in {example}.")
        return bound
