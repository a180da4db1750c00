"""Read the clauses of an SQL CASE."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from rulegen.errors import RulegenError
from rulegen.interface import option_name
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.induction import whole_numbers
from rulegen.model import limits
from rulegen.model.columns.column import Label, matching
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import ALWAYS, And, Predicate
from rulegen.model.predicates.regions import NormalForm, Space, TooManyRules
from rulegen.policy.clause import Clause
from rulegen.policy.problems import Problems
from rulegen.policy.syntax import arms
from rulegen.policy.truth import Truth
from rulegen.sql.header import header_dialect
from rulegen.sql.statement import Node, Statement

LONGEST_NAME = 60  # a longer comment is a note


class SqlPolicy:
    def __init__(
        self,
        text: str,
        name: str,
        dialect: str | None,
        alias: str | None,
        names: Sequence[str],
        default: Label | None = None,
    ) -> None:
        """`default` answers the rows for which a CASE has no ELSE."""
        self._default = default
        self._statement = Statement(text, name, dialect, alias, names)
        self._has_captions = header_dialect(text) is not None
        self.inputs = _columns_in(self._statement.case, names)

    def clauses(self, dataset: MemoryDataset, space: Space) -> list[Clause]:
        """Return the clauses, with nested CASEs flattened. `space` gains derived values."""
        statement, features = self._statement, dataset.table.feature
        timestamps = [name for name, f in features.items() if f.hours and f.hours.values.any()]
        self._space = space
        self._truth = Truth(statement, space, whole_numbers(dataset), timestamps)
        self._problems = Problems(statement.name)
        clauses, rule_count = [], 0
        with self._problems.collecting():
            for clause in self._clauses(statement.case, ALWAYS, Clause([()], "", "")):
                clauses.append(clause)
                rule_count += len(clause.alternatives)
                if rule_count > limits.POLICY_RULES + 1:
                    raise self._too_many(statement.case)
        self._problems.raise_if_any()
        return clauses

    def _too_many(self, node: Node) -> RulegenError:
        return self._statement.refuse(
            node,
            "each alternative of an OR becomes a rule, which takes this over the limit of"
            f" {limits.POLICY_RULES:,} rules. Make its longest test a column of the table.",
        )

    def _no_else(self, node: Node) -> RulegenError:
        option = option_name("default", placeholder="LABEL")
        advice = f"every row needs an answer, so add an ELSE to this, or give {option}."
        return self._statement.refuse(node, advice)

    def _clauses(self, node: Node, within: Predicate, outer: Clause) -> Iterator[Clause]:
        """Yield the clauses of the result of `outer`, which the rows that pass `within` reach."""
        node, statement = node.unnest(), self._statement
        if not isinstance(node, exp.Case | exp.If):
            origin = outer.origin or f"line {statement.line_of(node)}"
            with self._problems.collecting():
                yield outer._replace(then=self._answer(node), origin=origin)
            return
        has_else = bool(node.args.get("default") or node.args.get("false"))
        key = node.this.unnest() if isinstance(node, exp.Case) and node.this else None
        if not has_else and isinstance(key, exp.Case | exp.Literal):
            yield from self._looked_up(node, key, within, outer)
            return
        if not has_else and self._default is None:
            self._problems.add(self._no_else(node))
        for test, then in arms(node):
            # After a problem, these let the search for others go on.
            when: Predicate = within
            alternatives: NormalForm = []
            with self._problems.collecting():
                try:
                    when_true = And((within, self._truth.predicate(test)))
                    alternatives = self._space.normal_form(when_true) or self._never(test)
                    alternatives = list(map(self._without_implied, alternatives))
                    when = when_true
                except TooManyRules:
                    raise self._too_many(test) from None
            is_else = test.parent is None and isinstance(test, exp.Boolean)
            place = then if is_else else then.parent or then
            name, remark = self._name_and_note([] if is_else else statement.comment_above(place))
            origin = f"line {statement.line_of(place)}"
            clause = Clause(alternatives, "", origin, name or outer.name, remark or outer.note)
            yield from self._clauses(then, when, clause)
        if not has_else and self._default is not None:
            origin = outer.origin or f"line {statement.line_of(node)}"
            yield outer._replace(then=self._default, origin=origin)

    def _looked_up(
        self, node: Node, key: Node, within: Predicate, outer: Clause
    ) -> Iterator[Clause]:
        """A CASE needs no ELSE if it only translates each answer of another, such as a rule id."""
        results = {self._answer(arm.this): arm.args["true"] for arm in reversed(node.args["ifs"])}
        for clause in self._clauses(key, within, outer):
            if clause.then in results:
                yield clause._replace(then=self._answer(results[clause.then]))
            elif self._default is not None:
                yield clause._replace(then=self._default)
            else:
                self._problems.add(self._no_else(node))

    def _without_implied(self, when: tuple[Condition, ...]) -> tuple[Condition, ...]:
        """Leave out "x is present" beside a test that needs a number worked out from x."""
        columns = (self._space.column[test.column] for test in when if not test.missing)
        derived = (column for column in columns if column.formula and column.kind == "numeric")
        implied = {Condition(name) for column in derived for name in column.sources}
        return tuple(test for test in when if test not in implied)

    def _never(self, test: Node) -> NormalForm:
        """Keep a WHEN that no row can pass as "x is nothing", so that the audit can say so."""
        names = _columns_in(test, list(self._space.column))
        return [(Condition.among(name, ()),) for name in names[:1]]

    def _answer(self, node: Node) -> Label:
        if isinstance(node, exp.Null) and self._default is not None:
            return self._default
        try:
            answer: Label | None = self._truth.values.constant(node)
        except TooManyRules:
            answer = None
        if answer is None or answer == "":
            raise self._statement.refuse(
                node,
                "an answer must be one fixed text, number or truth value, and cannot be empty.",
            )
        return answer

    def _name_and_note(self, comment: list[str]) -> tuple[str, str]:
        """Split a comment. Generated SQL labels these lines, as its others only give figures."""
        if self._has_captions:
            name = [line[6:] for line in comment if line.startswith("Name:")]
            notes = [line[6:] for line in comment if line.startswith("Note:")]
        else:
            name = comment[:1] if comment and len(comment[0]) <= LONGEST_NAME else []
            notes = comment[len(name) :]
        return "".join(name), "\n".join(notes)


def _columns_in(node: Node, names: Sequence[str]) -> list[str]:
    mentioned = (column.name for column in node.find_all(exp.Column))
    return list(dict.fromkeys(name for text in mentioned for name in matching(text, names)))
