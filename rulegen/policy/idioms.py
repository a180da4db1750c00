"""Recognise the standard SQL for reading a raw cell, or for taking a part of a date.

Such an idiom can be a long chain of casts, replacements and calendar arithmetic. It is accepted
only where it is the same syntax tree as the dialect's own spelling for that column, since one
changed constant would give it another meaning. Who wrote the SQL makes no difference.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations

import sqlglot
from sqlglot import exp

from rulegen.errors import RulegenError
from rulegen.model.columns.column import Column
from rulegen.model.columns.formulas import Formula
from rulegen.model.language.notation import column_for
from rulegen.policy.rounding import Rounding
from rulegen.sql.derived import Derived
from rulegen.sql.predicates import Field
from rulegen.sql.statement import Node, Statement

PARTS_OF = {"date": ("weekday", "month", "day", "hour"), "nominal": ("hour",)}


@dataclass(frozen=True)
class Subject:
    """A column or a derived value, and what an expression has done to it."""

    column: Column
    is_whole: bool = False  # so the engine may hold it as an integer
    has_time: bool = False
    is_day: bool = False  # a cast has dropped the time
    roundings: tuple[Rounding, ...] = ()  # applied in turn to this number
    is_year: bool = False  # the expression gives the year of this date
    counts_days: bool = False  # the expression gives this date as the days since 1970
    numbers: dict[str, int] | None = None  # that the expression gives for its months or weekdays
    fold: Callable[[str], str] | None = None  # of letter case
    is_binary: bool = False  # its text is compared byte for byte, whatever the collation
    replacements: tuple[tuple[str, str], ...] = ()  # made in its text

    @property
    def is_plain(self) -> bool:
        """Whether the expression is of the same kind as the column."""
        return not (self.numbers or self.is_year or self.roundings)


class Idioms:
    def __init__(
        self,
        statement: Statement,
        columns: dict[str, Column],
        resolve: Callable[[exp.Column], Subject],
    ) -> None:
        self._dialect, self._glot = statement.dialect, statement.glot
        self._columns, self._resolve = columns, resolve
        self._idioms_of = cache(self._parsed_idioms)

    def recognised(self, node: Node) -> Subject | None:
        """Return what the expression stands for, if it is an idiom."""
        references = frozenset(node.find_all(exp.Column))
        if isinstance(node, exp.Column) or len(references) not in (1, 2):
            return None
        return self._idioms_of(references).get(node)

    def _parsed_idioms(self, references: frozenset[exp.Column]) -> dict[Node, Subject]:
        subjects = {
            reference.sql(self._glot, comments=False): self._resolve(reference)
            for reference in references
        }
        idioms = {}
        for untyped in {True, self._dialect.always_untyped}:
            with suppress(RulegenError):  # not every dialect can read every format of date
                for sql, subject in self._spellings(subjects, untyped):
                    idioms[sqlglot.parse_one(sql, self._glot).unnest()] = subject
        return idioms

    def _spellings(
        self, subjects: dict[str, Subject], untyped: bool
    ) -> Iterator[tuple[str, Subject]]:
        """Yield each idiom that uses just these columns, which are given by their SQL."""
        fields = {
            subject.column.name: Field(subject.column, sql, self._dialect, untyped)
            for sql, subject in subjects.items()
        }
        formulas = []
        if len(subjects) == 1:
            [subject], [field] = subjects.values(), fields.values()
            column = subject.column
            if column.kind == "boolean":
                yield f"LOWER({self._dialect.boolean_text.format(t=field.trimmed)})", subject
            elif column.is_ordered:
                cell = replace(subject, has_time=False, is_day=True, counts_days=field.counts_days)
                yield field.value, replace(cell, is_whole=subject.is_whole and not untyped)
            formulas = [Formula(key, (column.name,)) for key in PARTS_OF.get(column.kind, ())]
        elif all(field.column.kind == "date" for field in fields.values()):
            formulas = [Formula("since", pair) for pair in permutations(fields, 2)]
        for formula in formulas:
            column = column_for(formula, self._columns, "aside")
            numbers = {name: number for number, name in enumerate(column.order, 1)}
            sql = Derived(column, formula, fields, self._dialect).value
            yield sql, Subject(column, is_whole=True, numbers=numbers)
