"""Derived values as PMML's DerivedFields."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rulegen.emit.accents import compositions
from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import Column, Label, show
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import View
from rulegen.model.columns.terms import DAY_1970, EPOCHS, Day, Term
from rulegen.model.ruleset import RuleSet

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ENTITIES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
    | {space: f"&#{ord(space)};" for space in "\t\n\r"}  # which a parser would change
)
READ_AS = {"nominal": "trimmed", "boolean": "truth", "date": "date"}


class DerivedField(NamedTuple):
    name: str
    type: str
    expression: str


def xml(value: Label) -> str:
    if forbidden := NOT_XML.search(text := show(value)):
        raise RulegenError(
            f"PMML is XML, which cannot hold the character U+{ord(forbidden[0]):04X} in"
            f" {quoted(text)}. Remove it from the table, and learn again."
        )
    return text.translate(ENTITIES)


def field_name(column: Column) -> str:
    """Return the field that tests read, in which text is trimmed and blanks are missing."""
    is_read = column.kind in READ_AS and not column.formula
    return f"{READ_AS[column.kind]}({column.name})" if is_read else column.name


def _apply(function: str, *arguments: str) -> str:
    return f'<Apply function="{function}">{"".join(arguments)}</Apply>'


def _constant(value: str, kind: str = "string") -> str:
    return f'<Constant dataType="{kind}">{xml(value)}</Constant>'


def _field(name: str) -> str:
    return f'<FieldRef field="{xml(name)}"/>'


NOT_ZERO = (
    f'<Apply function="notEqual" mapMissingTo="false">{{1}}{_constant("0", "double")}</Apply>'
)
SYNTAX = {sign: _apply(sign, "{0}", "{1}") for sign in "+-*"} | {
    "/": _apply("if", NOT_ZERO, _apply("/", "{0}", "{1}")),
    "//": _apply("floor", _apply("/", "{0}", "{1}")),
    "%": _apply("modulo", "{0}", "{1}"),
    "number": _constant("{}", "double"),
}


def derived_fields(rule_set: RuleSet) -> Iterator[DerivedField]:
    """Yield each field after those that it needs. A date is a number such as 20240331."""
    for column in rule_set.inputs:
        if column.spelling.epoch:
            day = Day.of_number(_hours(column) // 24 + DAY_1970)
            digits = day.year * 10_000 + day.month * 100 + day.day
            yield DerivedField(field_name(column), "double", _if_present([column.name], digits))
        elif (column.name, "clock") in rule_set.reads:
            yield DerivedField(f"clock({column.name})", "double", _clock_digits(column))
    for column in rule_set.used:
        if column.formula:
            kind = "boolean" if column.kind == "boolean" else "double"
            yield DerivedField(column.name, kind, _expression(column.formula, rule_set))


def _expression(formula: Formula, rule_set: RuleSet) -> str:
    def leaf(operand: Any, view: View) -> Any:
        if not isinstance(operand, str):
            return Term(SYNTAX["number"].format(operand), SYNTAX)
        if view == "clock":
            return _hour(rule_set.column[operand])
        term = Term(_field(field_name(rule_set.column[operand])), SYNTAX)
        return Day.of_digits(term) if view == "date" else term

    if formula.operator.like:
        return _text_test(formula, rule_set.column[formula.sources[0]])

    def needed(name: str, view: View) -> str:
        column = rule_set.column[name]
        return (
            f"clock({name})"
            if view == "clock" and not column.spelling.epoch
            else field_name(column)
        )

    term = formula.fold(leaf, lambda part, operands: part.operator.meaning(*operands))
    return _if_present([needed(name, view) for name, view in formula.reads], term)


def _if_present(fields: list[str], term: Term) -> str:
    """Compute a term only where its fields are present, as some functions fail otherwise."""
    tests = [_apply("isNotMissing", _field(name)) for name in dict.fromkeys(fields)]
    return _apply("if", _apply("and", *tests) if tests[1:] else tests[0], term.text)


def _hours(column: Column) -> Term:
    hours: Term = EPOCHS[column.spelling.epoch].hours(Term(_field(column.name), SYNTAX))
    return hours


def _clock_digits(column: Column) -> str:
    """Return the expression for the digits of a cell's hour, before AM or PM is applied."""
    text = _apply("trimBlanks", _field(column.name))
    present = _apply("isNotMissing", _field(field_name(column)))
    day = r".{10}\D*" if column.kind == "date" else ""
    digits = _apply("replace", text, _constant(rf"(?s)^{day}(\d?\d?).*$"), _constant("0$1"))
    return _apply(
        "if", _apply("and", present, _apply("matches", text, _constant(r"(?s)^\d.*"))), digits
    )


def _hour(column: Column) -> Term:
    if column.spelling.epoch:
        return _hours(column) // 1 % 24
    hour, text = Term(_field(f"clock({column.name})"), SYNTAX), _field(column.name)
    am, pm = (
        _apply("matches", text, _constant(f"(?is)^(?!.*:.*/).*{half}.*")) for half in ("am", "pm")
    )
    in_the_morning = _apply("if", am, (hour % 12).text, hour.text)
    return Term(_apply("if", pm, (hour % 12 + 12).text, in_the_morning), SYNTAX)


def _escaped(text: str) -> str:
    """Escape text for a Java pattern. pypmml would cut a constant at a square bracket."""
    return "".join(c if c.isalnum() or not c.isascii() else f"\\x{ord(c):02x}" for c in text)


def _text_test(formula: Formula, column: Column) -> str:
    text = present = _field(field_name(column))
    changes = {old: new for old, new in column.spelling.replacements.items() if new != " "}
    piece = "".join(map(str, formula.operands[1:]))
    changes |= compositions([piece, piece.upper()])
    changes = dict(sorted(changes.items(), key=lambda change: -len(change[0])))
    lower = formula.operator.takes[0] == "text"
    changes |= {capital: low for capital, low in ("İi", "Σσ", "ςσ") if lower and low in piece}
    for old, new in changes.items():
        text = _apply("replace", text, _constant(_escaped(old)), _constant(new))
    pattern = formula.operator.like.replace("%", ".*").format("", _escaped(piece))
    text = _apply("lowercase", text) if lower else text
    passes = _apply("matches", text, _constant(rf"(?s)^{pattern}\z"))
    return _apply("if", _apply("isMissing", present), _constant("false", "boolean"), passes)
