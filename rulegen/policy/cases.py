"""The clauses of an SQL CASE."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations

from sqlglot import exp

from rulegen.errors import RulegenError, note
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.induction import whole_numbers
from rulegen.model import limits
from rulegen.model.columns.column import Column, Label, matching
from rulegen.model.columns.formulas import Formula
from rulegen.model.language.notation import column_for
from rulegen.model.predicates.conditions import Condition
from rulegen.policy.logic import ALWAYS, Clause, TooManyRules, Ways
from rulegen.policy.truth import Truth
from rulegen.policy.values import Subject, arms
from rulegen.sql.derived import Derived
from rulegen.sql.dialects import Dialect
from rulegen.sql.header import is_untyped
from rulegen.sql.predicates import Field
from rulegen.sql.statement import CASELESS, Node, Statement

LONGEST_NAME = 60  # a longer comment is a note


class SqlPolicy:
    def __init__(
        self, text: str, name: str, dialect: str | None, alias: str | None, names: Sequence[str]
    ) -> None:
        self._parse = partial(Statement, name=name, dialect=dialect, alias=alias, columns=names)
        self.statement = self._parse(text)
        found = (own.name for own in self.statement.case.find_all(exp.Column))
        self.inputs = list(dict.fromkeys(n for own in found for n in matching(own, names)))

    def clauses(self, dataset: MemoryDataset, columns: dict[str, Column]) -> list[Clause]:
        """Derived values are added to `columns`."""
        statement, features = self.statement, dataset.table.feature
        if statement.is_own:
            self.statement = self._parse(_without_conversions(statement, columns))
        elif statement.dialect.name in CASELESS:
            note(
                f"{statement.dialect.name} usually ignores letter case in = and IN. Rules do not,"
                " so they list the spellings that the table has."
            )
        timestamps = [n for n, own in features.items() if own.hours and own.hours.values.any()]
        known = {name: dataset.seen(name).values for name in features}
        self.truth = Truth(self.statement, columns, whole_numbers(dataset), timestamps, known)
        self._columns, found, size = columns, [], 0
        for clause in self._clauses(self.statement.case, ALWAYS, Clause([], "", "")):
            found.append(clause)
            if (size := size + len(clause.ways)) > limits.POLICY_RULES + 1:
                raise self._too_many(self.statement.case)
        return found

    def _too_many(self, node: Node) -> RulegenError:
        return self.statement.refuse(
            node,
            f"with each OR spelt out, this is over the limit of {limits.POLICY_RULES:,} rules."
            " Make its longest test a column of the table.",
        )

    def _clauses(self, node: Node, within: Ways, outer: Clause) -> Iterator[Clause]:
        node, statement = node.unnest(), self.statement
        if not isinstance(node, exp.Case | exp.If):
            origin = outer.origin or f"line {statement.line_of(node)}"
            yield outer._replace(ways=within, then=self._answer(node), origin=origin)
            return
        if answers := self._looked_up(node):
            for own in self._clauses(node.this, within, outer):
                yield own._replace(then=answers[own.then])
            return
        if not (node.args.get("default") or node.args.get("false")):
            raise statement.refuse(node, "every row needs an answer, so add an ELSE to this.")
        for test, then in arms(node):
            try:
                ways = self.truth.logic.both(within, self.truth.passing(test))
            except TooManyRules:
                raise self._too_many(test) from None
            is_else = test.parent is None and isinstance(test, exp.Boolean)
            place = then if is_else else then.parent or then
            name, text = _described([] if is_else else statement.comment_above(place), statement)
            origin = f"line {statement.line_of(place)}"
            own = Clause([], "", origin, name or outer.name, text or outer.note)
            yield from self._clauses(then, ways or self._never(test), own)

    def _looked_up(self, node: Node) -> dict[Label, Label]:
        """rulegen's own SELECT finds a rule's id, and then looks its answer up."""
        if not (self.statement.is_own and isinstance(node, exp.Case) and node.this):
            return {}
        return {own.this.name: self._answer(own.args["true"]) for own in node.args["ifs"]}

    def _never(self, test: Node) -> Ways:
        """A WHEN that no row can pass stays, so that the audit can say so."""
        names = (
            n for own in test.find_all(exp.Column) for n in matching(own.name, [*self._columns])
        )
        return [(Condition.among(name, ()),) for name in list(names)[:1]]

    def _answer(self, node: Node) -> Label:
        options = self.truth.values.options(node)
        value = options[0].value
        if options[1:] or value is None or value == "" or isinstance(value, Subject):
            raise self.statement.refuse(
                node, "an answer is one fixed text, number or truth value, and is never empty."
            )
        return value  # type: ignore[no-any-return]


def _described(lines: list[str], statement: Statement) -> tuple[str, str]:
    """A name and a note."""
    if statement.is_own:
        name, notes = ([s[6:] for s in lines if s.startswith(key)] for key in ("Name:", "Note:"))
    else:
        name = lines[:1] if lines and len(lines[0]) <= LONGEST_NAME else []
        notes = lines[len(name) :]
    return "".join(name), "\n".join(notes)


def _without_conversions(statement: Statement, columns: dict[str, Column]) -> str:
    """rulegen's own SQL, with a name in place of each expression that reads a cell."""
    dialect, untyped = statement.dialect, is_untyped(statement.text)
    raw = list(columns.values())
    fields = {c.name: Field(c, dialect.identifier(c.name), dialect, untyped) for c in raw}
    found = {_reader(field, dialect): field.name for field in fields.values()}
    dates = [own.name for own in raw if own.kind == "date"]
    formulas = [Formula(key, (name,)) for name in dates for key in ("weekday", "month", "day")]
    formulas += (Formula("hour", (c.name,)) for c in raw if c.kind in ("date", "nominal"))
    formulas += (Formula("since", pair) for pair in permutations(dates, 2))
    for formula in formulas:
        column = column_for(formula, columns, "aside")
        if (text := Derived(column, formula, fields, dialect).value) in statement.text:
            columns[column.name] = column
            found[text] = exp.to_identifier(column.name, quoted=True).sql(statement.glot)
    pattern = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
    return re.sub(pattern, lambda own: found[own[0]], statement.text) if found else statement.text


def _reader(field: Field, dialect: Dialect) -> str:
    if field.column.kind == "boolean":
        return f"LOWER({dialect.boolean_text.format(t=field.trimmed)})"
    return field.name if field.column.kind == "nominal" else field.value
