"""The PMML target: a TreeModel, in which the first child that passes is entered.

A list is a tree of one level, since a RuleSetModel has neither quantities nor probabilities.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rulegen.emit.pmml_values import derived_fields, field_name, xml
from rulegen.emit.render import render
from rulegen.emit.sql import output_names, renaming_advice
from rulegen.errors import RulegenError, note, quoted, some
from rulegen.interface import how_to
from rulegen.model.columns.column import BLANKS, NO_VALUE, NOT_AVAILABLE, Column, Label, show
from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import Comparison
from rulegen.model.printer import Printer, ValueSet
from rulegen.model.program import lower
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
    """The XML element of a predicate."""

    tag: str
    attributes: Mapping[str, Label]
    parts: tuple["Element", ...] = ()
    array: str = ""


class PmmlNode(NamedTuple):
    depth: int
    predicate: Element
    then: Label
    statistics: Statistics | None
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
    added += (f.name for f in derived if f.name not in added or f.name in rule_set.column)
    counts = Counter([outcome.target, *fields, *added])
    if taken := sorted(name for name, times in counts.items() if times > 1):
        raise RulegenError(
            f"PMML cannot hold two fields called {some(taken)}. {renaming_advice()}, or rename"
            " the column."
        )
    _note_unread_formats(rule_set)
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
    """Return whether the classes have the answers' type, as one field must hold both."""
    return all(isinstance(label, outcome.answer_type) for label in outcome.classes)


def _answer_type(answers: list[Label]) -> str:
    if isinstance(answers[0], str | bool):
        return "string" if isinstance(answers[0], str) else "boolean"
    small = all(isinstance(answer, int) and abs(answer) < 2**31 for answer in answers)
    return "integer" if small else "double"


def _probabilities(rule_set: RuleSet, as_name: str | None) -> dict[Label, str]:
    """Name each class's output, unless a rule has no rows, for which an engine would give 0."""
    outcome, start = rule_set.outcome, f"{as_name}_" if as_name else ""
    if not _answers_as_classes(outcome):
        return {}
    for rule in rule_set.all_rules if outcome.classes else ():
        basis = rule_set.basis(rule)
        if basis and basis.rows:
            continue
        if basis is None:
            reason = f"{rule.id} has no counted rows. Recount with: {how_to('recount')}"
        elif basis.unlabelled:
            reason = f"none of the rows of {rule.id} has an outcome."
        else:
            reason = f"{rule.id} answered no row when the rules were counted."
        note(f"The PMML has no probabilities, as {reason}")
        return {}
    return {label: f"{start}probability({show(label)})" for label in outcome.classes}


def _note_unread_formats(rule_set: RuleSet) -> None:
    for column in rule_set.inputs:
        spelling = column.spelling
        if not spelling.is_plain or spelling.date_format:
            form = "as 2024-03-31" if column.kind == "date" else "numbers, or as 1234.5"
            note(f"PMML does not read {quoted(column.name)} in the table's format. Give it {form}.")


def _blanks(column: Column) -> list[str]:
    usual = list(BLANKS)
    if column.kind != "nominal":
        usual = [*NO_VALUE, *map(str.lower, NOT_AVAILABLE), "NaN", "Null", " "]
    return _in_both_spellings([*usual, *column.spelling.missing])


def _in_both_spellings(values: Sequence[Any]) -> list[Any]:
    """Add each text with its accents apart from their letters, as PMML cannot compose them."""
    apart = [unicodedata.normalize("NFD", value) for value in values if isinstance(value, str)]
    return list(dict.fromkeys([*values, *apart]))


def _nodes(rule_set: RuleSet) -> Iterator[PmmlNode]:
    """Yield the nodes in preorder. A tree keeps its shape, so that inner nodes have statistics."""
    printer, columns = ElementPrinter(), rule_set.column

    def predicate(when: Iterable[Condition | None]) -> Element:
        return printer.all_of([printer.spell(t.predicate, columns[t.column]) for t in when if t])

    def leaf(depth: int, when: Iterable[Condition | None], rule: Rule) -> PmmlNode:
        return PmmlNode(depth, predicate(when), rule.then, rule_set.basis(rule), rule)

    tree = rule_set.tree
    yield PmmlNode(0, Element("True", {}), rule_set.fallbacks[-1].then, rule_set.whole)
    if not tree or not tree.nodes[0].children:
        steps = lower(rule_set, "flat").block
        yield from (leaf(1, step.when, step.rule) for step in steps if step.rule)
        return
    yield from (leaf(1, rule.when, rule) for rule in tree.added)
    last: list[PmmlNode] = []  # the fallback that closes each open node
    for node in tree.nodes:
        while last and last[-1].depth > node.depth:
            yield last.pop()
        if not node.children:
            yield leaf(node.depth, [node.test], node.rule)
        elif node.test:
            yield PmmlNode(node.depth, predicate([node.test]), node.then, rule_set.statistics(node))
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


class ElementPrinter(Printer[Element]):
    """A comparison with a missing value is unknown in PMML, which the model takes for false."""

    def is_missing(self, column: Column, negated: bool) -> Element:
        return _simple(column, "isNotMissing" if negated else "isMissing")

    def comparisons(self, column: Column, bounds: Sequence[Comparison]) -> list[Element]:
        def number(bound: Label) -> Label:
            return bound.replace("-", "") if isinstance(bound, str) else bound  # as in 20240331

        return [_simple(column, OPERATORS[test.sign], value=number(test.bound)) for test in bounds]

    def among(self, column: Column, test: ValueSet) -> Element:
        named, spelling = test.present, column.spelling
        if not named:
            return self.is_missing(column, test.negated)
        values = named
        if column.formula and column.order:  # a weekday or a month is a number from 1
            values = [column.order.index(name) + 1 for name in named]
        variants = (text for text in spelling.unclean if text not in named)
        values = _in_both_spellings(values + [t for t in variants if spelling.tidy(t) in named])
        if len(values) > 1 and all(map(_fits_an_array, values)):
            operator = "isNotIn" if test.negated else "isIn"
            attributes = {"field": field_name(column), "booleanOperator": operator}
            array = " ".join(f'"{value}"' for value in values)
            options = [Element("SimpleSetPredicate", attributes, array=array)]
        elif test.negated:
            options = [self.all_of([_simple(column, "notEqual", value=value) for value in values])]
        else:
            options = [_simple(column, "equal", value=value) for value in values]
        if test.passes(None):
            options.append(self.is_missing(column, False))
        return self.any_of(options)

    def all_of(self, parts: Sequence[Element]) -> Element:
        return _compound("and", parts or [Element("True", {})])

    def any_of(self, parts: Sequence[Element]) -> Element:
        return _compound("or", parts or [Element("False", {})])


def _compound(operator: str, parts: Sequence[Element]) -> Element:
    if len(parts) == 1:
        return parts[0]
    return Element("CompoundPredicate", {"booleanOperator": operator}, tuple(parts))


def _simple(column: Column, operator: str, **value: Label) -> Element:
    return Element("SimplePredicate", {"field": field_name(column), "operator": operator, **value})


def _fits_an_array(value: Label) -> bool:
    """In a PMML array a backslash escapes a quote, but nothing escapes a backslash."""
    return isinstance(value, str) and value.isprintable() and not re.search(r'["\\]', value)
