"""The PMML target: a TreeModel, in which the first child that passes is entered.

A list is a tree of one level, since a RuleSetModel has neither quantities nor probabilities.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rulegen.emit.pmml_values import derived_fields, field_name, xml
from rulegen.emit.render import render
from rulegen.emit.sql import output_names
from rulegen.errors import RulegenError, note, quoted, some
from rulegen.model.columns.column import BLANKS, NO_VALUE, NOT_AVAILABLE, Column, Label, show
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import comparisons
from rulegen.model.program import steps
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions

OPERATORS = {
    "=": "equal",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
}
NODE_ID = "node(rule_id)"


class Reading(NamedTuple):
    """How a field's text becomes the value that is tested."""

    type: str
    changes: tuple[tuple[str, str], ...] = ()  # patterns and their replacements


# Engines differ on fields of dates and booleans, so all but numbers come in as text. The patterns
# have no square brackets, at which pypmml cuts a constant.
READINGS = {
    "nominal": Reading("string"),
    "boolean": Reading("boolean", ((r"^1(\.0)?$", "true"), (r"^0(\.0)?$", "false"))),
    "date": Reading("double", ((r"^(\d{4})-(\d\d)-(\d\d)(\D.*)?$", "$1$2$3"),)),
}


class Element(NamedTuple):
    """A predicate."""

    tag: str
    attributes: dict[str, Label]
    parts: tuple["Element", ...] = ()
    array: str = ""


class PmmlNode(NamedTuple):
    depth: int
    predicate: Element
    then: Label
    evidence: Statistics | None
    rule: Rule | None = None  # where it is a leaf
    id: str = ""


def pmml(rule_set: RuleSet, options: EmitOptions) -> str:
    outcome, names = rule_set.outcome, output_names(rule_set, options.as_name)
    nodes = list(_with_ids(_nodes(rule_set)))
    fields = {column.name: field_name(column) for column in rule_set.inputs}
    derived = list(derived_fields(rule_set))
    probabilities = _probabilities(rule_set, options.as_name)
    added = [names["prediction"], names["rule_id"], NODE_ID, *probabilities.values()]
    added += (field for name, field in fields.items() if field != name)
    added += (own.name for own in derived if own.name not in added or own.name in rule_set.column)
    if taken := sorted(
        n for n, times in Counter([outcome.target, *fields, *added]).items() if times > 1
    ):
        raise RulegenError(
            f"PMML cannot hold two fields called {some(taken)}. Name the answer with --as NAME, or"
            " rename the column."
        )
    _say_what_must_be_typed(rule_set)
    classes = outcome.classes if _answers_as_classes(outcome) else ()
    answers = dict.fromkeys([*classes, *(rule.then for rule in rule_set.all_rules)])
    return render(
        "pmml.xml.j2",
        rule_set=rule_set,
        nodes=nodes,
        fields=fields,
        names=names,
        node_id=NODE_ID if any("." in node.id for node in nodes) else None,
        probabilities=probabilities,
        answers=answers if outcome.classes else (),
        answer_type=_answer_type(list(answers)) if outcome.classes else "double",
        readings=READINGS,
        blanks=_blanks,
        float=float,
        derived=derived,
        x=xml,
    )


def _answers_as_classes(outcome: Outcome) -> bool:
    """A field has one type, so actions of another leave no room for the classes."""
    return all(isinstance(label, outcome.answer_type) for label in outcome.classes)


def _answer_type(answers: list[Label]) -> str:
    if isinstance(answers[0], str | bool):
        return "string" if isinstance(answers[0], str) else "boolean"
    small = all(isinstance(answer, int) and abs(answer) < 2**31 for answer in answers)
    return "integer" if small else "double"


def _probabilities(rule_set: RuleSet, as_name: str | None) -> dict[Label, str]:
    """The output field of each class. An engine would give 0 where there are no rows to go by."""
    outcome, start = rule_set.outcome, f"{as_name}_" if as_name else ""
    if not _answers_as_classes(outcome):
        return {}
    bases = {rule.id: rule_set.basis(rule) for rule in rule_set.all_rules}
    uncounted = [name for name, basis in bases.items() if not (basis and basis.rows)]
    if outcome.classes and uncounted:
        note(
            f"The PMML has no probabilities, as {uncounted[0]} has no counted rows. Recount with:"
            " rulegen compile RULES --data DATA"
        )
        return {}
    return {label: f"{start}probability({show(label)})" for label in outcome.classes}


def _say_what_must_be_typed(rule_set: RuleSet) -> None:
    for column in rule_set.inputs:
        spelling = column.spelling
        if not spelling.is_plain or spelling.date_format:
            form = "as 2024-03-31" if column.kind == "date" else "numbers, or as 1234.5"
            note(f"PMML does not read {quoted(column.name)} as the table spelt it. Give it {form}.")


def _blanks(column: Column) -> list[str]:
    usual = list(BLANKS)
    if column.kind != "nominal":
        usual = [*NO_VALUE, *map(str.lower, NOT_AVAILABLE), "NaN", "Null", " "]
    return list(dict.fromkeys([*usual, *column.spelling.missing]))


def _nodes(rule_set: RuleSet) -> Iterator[PmmlNode]:
    """In preorder."""

    def leaf(depth: int, when: Iterable[Condition | None], rule: Rule) -> PmmlNode:
        predicate = _joined("and", [_predicate(test, rule_set) for test in when if test])
        return PmmlNode(depth, predicate, rule.then, rule_set.basis(rule), rule)

    tree = rule_set.tree
    yield PmmlNode(0, Element("True", {}), rule_set.fallbacks[-1].then, rule_set.whole)
    if not tree or not tree.nodes[0].children:
        yield from (leaf(1, step.when, step.rule) for step in steps(rule_set, "flat") if step.rule)
        return
    yield from (leaf(1, rule.when, rule) for rule in tree.added)
    last: list[PmmlNode] = []  # the fallback that closes each open node
    for node in tree.nodes:
        while last and last[-1].depth > node.depth:
            yield last.pop()
        if not node.children:
            yield leaf(node.depth, [node.test], node.rule)
        elif node.test:
            yield PmmlNode(
                node.depth, _predicate(node.test, rule_set), node.then, rule_set.statistics(node)
            )
        if node.escape:
            last.append(leaf(node.depth + 1, [], node.rule))
    yield from reversed(last)


def _with_ids(nodes: Iterator[PmmlNode]) -> Iterator[PmmlNode]:
    """Ids must differ, so a fallback that closes several nodes is F1, F1.2 and so on."""
    times: Counter[str] = Counter()
    for node in nodes:
        name = node.rule.id if node.rule else "N"
        times[name] += 1
        if not node.rule:
            yield node._replace(id=f"N{times[name]}")
        else:
            yield node._replace(id=name if times[name] == 1 else f"{name}.{times[name]}")


def _joined(operator: str, parts: list[Element]) -> Element:
    if len(parts) > 1:
        return Element("CompoundPredicate", {"booleanOperator": operator}, tuple(parts))
    return parts[0] if parts else Element("True" if operator == "and" else "False", {})


def _predicate(test: Condition, rule_set: RuleSet) -> Element:
    """A comparison with a missing value is unknown, which the model takes for false."""
    column = rule_set.column[test.column]
    field = field_name(column)

    def simple(operator: str, *value: Label) -> Element:
        attributes: dict[str, Label] = {"field": field, "operator": operator}
        return Element("SimplePredicate", attributes | ({"value": value[0]} if value else {}))

    values = column.arranged(test.values)
    if column.formula and column.order:
        values = [column.order.index(value) + 1 for value in values]
    odd = (text for text in column.spelling.unclean if text not in test.values)
    values += (text for text in odd if column.spelling.tidy(text) in test.values)
    if test.bounded:
        bounds = comparisons(test.above, test.up_to)
        numbers = (
            (sign, end.replace("-", "") if isinstance(end, str) else end) for sign, end in bounds
        )
        present = [_joined("and", [simple(OPERATORS[sign], end) for sign, end in numbers])]
    elif not values:
        present = [] if test.only else [simple("isNotMissing")]
    elif len(values) > 1 and all(map(_fits_an_array, values)):
        attributes: dict[str, Label] = {
            "field": field,
            "booleanOperator": "isIn" if test.only else "isNotIn",
        }
        array = " ".join(f'"{value}"' for value in values)
        present = [Element("SimpleSetPredicate", attributes, array=array)]
    elif test.only:
        present = [simple("equal", value) for value in values]
    else:
        present = [_joined("and", [simple("notEqual", value) for value in values])]
    return _joined("or", [*present, simple("isMissing")] if test.missing else present)


def _fits_an_array(value: Label) -> bool:
    """There a backslash escapes a quote, but nothing escapes a backslash."""
    return isinstance(value, str) and value.isprintable() and not re.search(r'["\\]', value)
