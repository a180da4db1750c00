"""Parse the derived columns that the options request."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from rulegen.errors import RulegenError, option_error, quoted
from rulegen.interface import option_name
from rulegen.model.columns.column import Column, matching
from rulegen.model.language.notation import FormulaParser, column_for
from rulegen.model.language.words import operand

LIKE_AN_EXPRESSION = re.compile(r"\w\(| [-+*/] | (contains|starts with|ends with) ")


class RequestedColumns:
    """The derived columns named in `derive`, or as expressions in other column options.

    Each is parsed twice: first to learn which columns to read, and again once their kinds are
    known.
    """

    def __init__(self, derive: Sequence[str], names: Sequence[str]) -> None:
        self._known: dict[str, Column | None] = dict.fromkeys(names)
        self._expressions: dict[str, tuple[str, str]] = {}  # the text, and its origin for errors
        for given in derive:
            name, sign, text = (part.strip() for part in given.partition("="))
            if not sign or re.search(r" (contains|with) ", name):
                self._add(given, option_name("derive"))
            elif operand(name) != name or matching(name, list(self._known)):
                raise option_error(
                    "derive",
                    f"{quoted(name)} cannot name a new value. Use a word that no column"
                    " has, as in 'times_usual = amount / usual'.",
                )
            else:
                self._add(text, option_name("derive"), name)

    @property
    def columns(self) -> dict[str, Column]:
        return {name: column for name, column in self._known.items() if column}

    def _add(self, text: str, where: str, name: str = "") -> str:
        formula = FormulaParser(text, self._known, where).formula()
        column = column_for(formula, self._known, "input")
        if name and column.name in self._known:
            raise option_error(
                "derive", f"{quoted(name)} is the same as {quoted(column.name)}. Leave one out."
            )
        name = name or column.name
        self._known[name] = Column.derived(name, formula)
        self._expressions.setdefault(name, (text, where))
        return name

    def resolve(self, text: str) -> str | None:
        """Return the derived column that this text names or defines, or None if it does neither."""
        if matches := matching(text, list(self._expressions)):
            return matches[0]
        try:
            return self._add(text, f"In {quoted(text)}")
        except RulegenError:
            if LIKE_AN_EXPRESSION.search(text):
                raise
        return None

    def refuse_in(
        self, given: Mapping[str, object], options: Iterable[str], names: Sequence[str]
    ) -> None:
        """Refuse a derived value in any of these options, which need a column of the table."""
        for option in options:
            text = str(given[option] or "")
            is_derived = text in self._expressions or LIKE_AN_EXPRESSION.search(text)
            if is_derived and not matching(text, names):
                raise RulegenError(
                    f"{option_name(option)} needs a column of the table, not a derived value.",
                    option,
                )

    def refuse_target_as_source(self, target: str) -> None:
        for name, column in self.columns.items():
            if target in column.sources:
                raise RulegenError(
                    f"{quoted(name)} is derived from the target, which new rows lack. Leave it out."
                )

    def typed(self, columns: Iterable[Column], aside: Collection[str]) -> list[Column]:
        """Parse the expressions again, now against columns whose kinds are known."""
        known: dict[str, Column | None] = {column.name: column for column in columns}
        for name, (text, where) in self._expressions.items():
            formula = FormulaParser(text, known, where).formula()
            known[name] = Column.derived(name, formula, "aside" if name in aside else "input")
        return [column for name in self._expressions if (column := known[name])]
