"""Write a program in a statically typed language, given a table of its spellings."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from rulegen.emit import captions
from rulegen.emit.accents import compared_texts, compositions
from rulegen.emit.records import PADDING, RecordWriter, unifies_line_breaks
from rulegen.emit.render import render
from rulegen.errors import RulegenError, option_error, quoted
from rulegen.model.columns.column import BLANKS, Column, Label
from rulegen.model.columns.operators import OPERATORS, Operator
from rulegen.model.language import words
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import Comparison
from rulegen.model.printer import Infix, InfixPrinter, ValueSet
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions

# The languages' keywords, the methods of their objects, and the names that the templates use.
RESERVED_WORDS = """
    abstract as assert base bool boolean break byte case catch chan char checked class const
    continue decimal default defer delegate do double else enum event explicit extends extern
    fallthrough false final finally fixed float for foreach func go goto if implements implicit
    import in instanceof int interface internal is lock long map namespace native new nil null
    object operator out override package params permits private protected public range readonly
    record ref return sbyte sealed select short sizeof stackalloc static strictfp string struct
    super switch synchronized this throw throws transient true try type typeof uint ulong unchecked
    unsafe ushort using var virtual void volatile while yield clone equals finalize getclass
    gethashcode gettype hashcode memberwiseclone notify notifyall referenceequals tostring wait row
    rule math strings time float64 contains day days endswith hour lines lower number oneof
    startswith text truth build builder valueof
"""
RESERVED = {*RESERVED_WORDS.split(), *(entry.function.lower() for entry in OPERATORS.values())}
SIGNS = {" + ": " plus ", " - ": " minus ", " * ": " times ", " / ": " over "}
LONGEST_TEXT = 10_000  # of a literal. Java's limit is 65,535 bytes.


@dataclass(frozen=True)
class Language:
    name: str
    template: str
    string: Callable[[str], str]
    fields: Mapping[str, str]  # the type of each kind of field
    types: Mapping[object, str]  # the type of each kind of value, and of each Python type of label
    nan: str
    is_nan: str
    truths: Mapping[object, str]  # the tests that a nullable boolean is True, False and None
    date: str  # the language's own date for a number of days
    field: str = "row.{}"
    package: str = r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*"
    capitalizes_fields: bool = True
    capitalizes_functions: bool = False
    equal: tuple[str, str] = ("{0} == {1}", "{0} != {1}")  # of text, and its negation
    long: str = "{}"
    line_break: str = "\n{}&& "  # between two tests, with the indent
    comment: Callable[[str], str] = str


class Function(NamedTuple):
    """The helper of an operator. It returns `missing` where `missing_if` holds, else `result`."""

    type: str
    parameters: dict[str, str]  # the type of each
    missing_if: str
    missing: str
    result: str


def identifier(title: str, taken: Collection[str]) -> str:
    """Return an ASCII name in camel case that differs from those taken by more than letter case."""
    for sign, word in SIGNS.items():
        title = title.replace(sign, word)
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", plain)[:8]
    parts = parts if parts and not parts[0].isdigit() else ["column", *parts]
    stem = parts[0].lower() + "".join(part.capitalize() for part in parts[1:])
    if stem.lower() in RESERVED:
        stem += "Value"
    taken = {name.lower() for name in taken}
    names = (f"{stem}{n if n > 1 else ''}" for n in range(1, len(taken) + 2))
    return next(name for name in names if name.lower() not in taken)


def _capitalized(name: str) -> str:
    return name[0].upper() + name[1:]


def field_names(rule_set: RuleSet, language: Language) -> dict[str, str]:
    """Return the name of each input's field in the generated `Row`."""
    fields: dict[str, str] = {}
    for column in rule_set.inputs:
        name = identifier(column.name, fields.values())
        fields[column.name] = _capitalized(name) if language.capitalizes_fields else name
    return fields


class Writer(RecordWriter[Infix], InfixPrinter):
    def __init__(self, rule_set: RuleSet, language: Language) -> None:
        self.language, self.fields = language, field_names(rule_set, language)
        self.values: dict[str, tuple[str, str]] = {}  # the type and the code of each variable
        self.calls: set[str] = set()  # the functions that the template must define
        self.functions: dict[str, Function] = {}  # those among them that belong to operators
        super().__init__(rule_set)

    @property
    def rules(self) -> list[Rule]:
        """The rules that the code can return, in the order of the rule file."""
        returned = {step.rule.id for step in self.program.steps if step.rule}
        return [rule for rule in self.rule_set.all_rules if rule.id in returned]

    def source(self, options: EmitOptions, **context: Any) -> str:
        language, package, classes = self.language, options.package, self.rule_set.outcome.classes
        if package is not None and not re.fullmatch(language.package, package, re.ASCII):
            raise option_error(
                "package", f"{quoted(package)} is not a valid name in {language.name}."
            )
        columns = self.rule_set.inputs
        texts = [text for column in columns for text in compared_texts(column, self.rule_set)]
        return render(
            language.template,
            rule_set=self.rule_set,
            writer=self,
            language=language,
            package=package,
            classes=list(map(self.label, classes)),
            calls=self.calls,
            kinds=set(self.types.values()),
            answer_type=language.types[type(self.rule_set.fallbacks[-1].then)],
            class_type=language.types[type(classes[0])] if classes else None,
            padding=self.text(PADDING),
            compositions=compositions(texts),
            header=list(map(self.comment, captions.header(self.rule_set))),
            **context,
        )

    def _call(self, function: str, *operands: str) -> str:
        self.calls.add(function)
        name = _capitalized(function) if self.language.capitalizes_functions else function
        return f"{name}({', '.join(operands)})"

    def define(self, title: str, kind: str, code: str) -> str:
        name = identifier(title, self.values)
        self.values[name] = self.language.types[kind], code
        return name

    def read(self, column: Column) -> str:
        cell, spelling = self.language.field.format(self.fields[column.name]), column.spelling
        if column.kind == "nominal":
            text = self._call("text", cell, *map(self.text, (*BLANKS[1:], *spelling.missing)))
            tests = self.rule_set.tests.get(column.name, ())
            return self._call("lines", text) if unifies_line_breaks(column, tests) else text
        if column.kind == "numeric":
            return self._call("number", cell, *map(self.number, spelling.missing_numbers))
        return self._call("days", cell) if column.kind == "date" else cell

    def hour(self, column: Column) -> str:
        return self._call("hour", self.language.field.format(self.fields[column.name]))

    def lowercase(self, name: str) -> str:
        return self._call("lower", name)

    def apply(self, operator: Operator, operands: Sequence[str]) -> str:
        pattern = operator.typed.get(self.language.name) or operator.typed["*"]
        if not operator.function:
            return pattern.format(*operands)
        self.functions[operator.function] = self._function(operator, pattern)
        return self._call(operator.function, *operands)

    def _function(self, operator: Operator, pattern: str) -> Function:
        language, names = self.language, ("first", "second") if operator.takes[1:] else ("value",)
        parameters, operands = {}, []
        missing_if = [operator.undefined.format(*names)] if operator.undefined else []
        for name, view in zip(names, operator.takes):
            parameters[name] = language.types["numeric" if view in ("number", "date") else str]
            operands.append(language.date.format(name) if view == "date" else name)
            if view == "date":
                missing_if.append(language.is_nan.format(name))
        kind, missing = ("nominal", '""') if operator.names else ("numeric", language.nan)
        result = pattern.format(*operands)
        return Function(language.types[kind], parameters, " || ".join(missing_if), missing, result)

    def text(self, value: str) -> str:
        if len(value) > LONGEST_TEXT:
            raise RulegenError(f"{self.language.name} cannot hold {quoted(value)}: it is too long.")
        return self.language.string(value)

    def number(self, value: float | None) -> str:
        if value is None:
            return self.language.nan
        if math.isinf(value):
            raise RulegenError(f"An expression is too large a number for {self.language.name}.")
        return str(int(value)) if value.is_integer() and abs(value) < 2**31 else repr(value)

    def day(self, value: str) -> str:
        return self._call("day", *map(str, date.fromisoformat(value).timetuple()[:3]))

    def label(self, value: Label) -> str:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bool):
            return str(value).lower()
        return self.language.long.format(value) if isinstance(value, int) else repr(value)

    def is_missing(self, column: Column, negated: bool) -> Infix:
        test = self.language.is_nan.format(self.variable(column))
        return Infix(f"!{test}" if negated else test)

    def comparisons(self, column: Column, bounds: Sequence[Comparison]) -> list[Infix]:
        name, signs = self.variable(column), {"=": "=="}
        return [Infix(f"{name} {signs.get(b.sign, b.sign)} {self.bound(b)}") for b in bounds]

    def among(self, column: Column, test: ValueSet) -> Infix:
        name = self.variable(column)
        if column.kind == "boolean" and column.formula:
            return Infix(name if test.passes(True) else f"!{name}")
        if column.kind == "boolean":
            self.calls.add("truth")
            patterns = (self.language.truths[value] for value in filter(test.passes, column.domain))
            return self.any_of([Infix(pattern.format(name)) for pattern in patterns])
        texts = [self.text(value or "") for value in test.values]
        if len(texts) == 1:
            return Infix(self.language.equal[test.negated].format(name, *texts))
        call = self._call("oneOf", name, *texts)
        return Infix(f"!{call}" if test.negated else call)

    def condition(self, when: Sequence[Condition], indent: str) -> str:
        """Return the tests on one line if they are short, and otherwise one to a line."""
        tests = [self.code[test] for test in when]
        if len(tests) == 1 or sum(len(test.conjunct) for test in tests) < 70:
            return self.all_of(tests).text
        return self.language.line_break.format(indent).join(test.conjunct for test in tests)

    def answer(self, rule: Rule) -> str:
        """Return the arguments of a `return`: the rule's id and its answer."""
        return f'"{rule.id}", {self.label(rule.then)}'

    def beside(self, rule: Rule) -> str:
        """Return the comment beside a `return`: the rule's figures."""
        return self.comment(captions.beside(rule, self.rule_set))

    def details(self, rule: Rule) -> str:
        """Return the arguments of a rule's record: its id, conditions, name, note and sizes."""
        texts = rule.id, words.sentence(rule.when, self.rule_set.column), rule.name, rule.note
        literals = [self.text(text[:LONGEST_TEXT]) for text in texts]
        return ", ".join([*literals, *map(self.number, self.class_sizes(rule))])

    def class_sizes(self, rule: Rule) -> list[float]:
        """Return the size of each class among a rule's rows, or nothing if none was counted."""
        basis, outcome = self.rule_set.basis(rule), self.rule_set.outcome
        return list(map(float, outcome.weights(basis))) if basis and basis.rows else []

    def comment(self, text: str) -> str:
        """Return text that is safe in a line comment, where Java would read \\u as an escape."""
        return self.language.comment(words.printable(text).replace("\\", "∖").rstrip())
