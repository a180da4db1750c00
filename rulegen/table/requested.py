"""The derived values that the options name."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import Column, matching
from rulegen.model.language.notation import FormulaParser, column_for
from rulegen.model.language.words import operand

LIKE_AN_EXPRESSION = re.compile(r"\w\(| [-+*/] | (contains|starts with|ends with) ")


class Wishes:
    """They are parsed twice: to know which columns to read, and again when those have kinds."""

    def __init__(self, derive: Sequence[str], names: Sequence[str]) -> None:
        self._known: dict[str, Column | None] = dict.fromkeys(names)
        self._texts: dict[str, tuple[str, str]] = {}  # by name: the expression, and where it stood
        for given in derive:
            name, sign, text = (part.strip() for part in given.partition("="))
            if not sign or re.search(r" (contains|with) ", name):
                self._add(given, "--derive")
            elif operand(name) != name or matching(name, list(self._known)):
                raise RulegenError(
                    f"--derive: {quoted(name)} cannot name a new value. Use a word that no column"
                    " has, as in 'times_usual = amount / usual'."
                )
            else:
                self._add(text, "--derive", name)

    @property
    def columns(self) -> dict[str, Column]:
        return {name: column for name, column in self._known.items() if column}

    def _add(self, text: str, where: str, name: str = "") -> str:
        formula = FormulaParser(text, self._known, where).formula()
        column = column_for(formula, self._known, "input")
        if name and column.name in self._known:
            raise RulegenError(
                f"--derive: {quoted(name)} is {quoted(column.name)} again. Leave one out."
            )
        name = name or column.name
        self._known[name] = Column.derived(name, formula)
        self._texts.setdefault(name, (text, where))
        return name

    def named(self, text: str) -> str | None:
        """The value that this is the name or the expression of, if it is one."""
        if found := matching(text, list(self._texts)):
            return found[0]
        try:
            return self._add(text, f"In {quoted(text)}")
        except RulegenError:
            if LIKE_AN_EXPRESSION.search(text):
                raise
        return None

    def refuse(
        self, given: Mapping[str, object], options: Iterable[str], names: Sequence[str]
    ) -> None:
        for option in options:
            text = str(given[option] or "")
            if not matching(text, names) and (
                text in self._texts or LIKE_AN_EXPRESSION.search(text)
            ):
                raise RulegenError(f"--{option} needs a column of the table, not a derived value.")

    def check_without(self, target: str) -> None:
        for name in (name for name, own in self.columns.items() if target in own.sources):
            raise RulegenError(
                f"{quoted(name)} is derived from the target, which new rows lack. Leave it out."
            )

    def typed(self, columns: Iterable[Column], aside: Collection[str]) -> list[Column]:
        known: dict[str, Column | None] = {column.name: column for column in columns}
        found = []
        for name, (text, where) in self._texts.items():
            formula = FormulaParser(text, known, where).formula()
            known[name] = column = Column.derived(
                name, formula, "aside" if name in aside else "input"
            )
            found.append(column)
        return found
