"""The Python and JavaScript targets, which differ only in how they spell things."""

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from textwrap import dedent
from typing import Any

from rulegen.emit import captions, literals
from rulegen.emit.records import unifies_line_breaks
from rulegen.emit.render import render
from rulegen.errors import note
from rulegen.model.columns import column as columns
from rulegen.model.columns.column import Column, show
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import Operator, View
from rulegen.model.columns.terms import EPOCH_HOURS, EPOCHS
from rulegen.model.language import words
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import Comparison
from rulegen.model.printer import Connectives, Infix, InfixPrinter, ValueSet
from rulegen.model.program import Program, lower
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.rulefile.statistics import write_statistics

# black needs about a second for this many.
MOST_FORMATTED_LINES = 1500
# An escaped quote, the sign in 1e+20, and a space at the end of a line or the start of a docstring.
RESPELT_BY_BLACK = r"""\\['"]|[0-9]e\+|[^\S\n]\n|\A"{3}[\s"]"""
RECORD = ("counts", "rows", "mean", "sd", "name", "note", "weights")
PYTHON_READERS = {"nominal": "_text", "numeric": "_number", "boolean": "_boolean", "date": "_date"}
JAVASCRIPT_WORDS = """
    arguments await break case catch class const continue debugger default delete do else enum eval
    export extends false finally for function if implements import in instanceof interface let new
    null package private protected public return row static super switch this throw true try typeof
    undefined var void while with yield
"""


@dataclass(frozen=True)
class ScriptLanguage:
    literal: Callable[[Any], str]
    day: Callable[[str], str]
    reserved: frozenset[str]
    connectives: Connectives
    # Pairs of patterns: the test, and its negation.
    equal: tuple[str, str]
    same: tuple[str, str]  # for None and booleans
    among: tuple[str, str]
    nan: tuple[str, str]
    chains: bool  # as in 1 < x <= 2
    negation: str
    spelling: Callable[[Operator], str]
    # How a cell and the variable of its value become an operand.
    clock: str
    text: str
    comment: Callable[[str], str]  # with the gap that parts it from code
    width: int


PYTHON = ScriptLanguage(
    literals.python,
    lambda day: repr(date.fromisoformat(day)).removeprefix("datetime."),
    frozenset([*keyword.kwlist, "row", "date", "isnan", "l"]),
    Connectives(" and ", " or ", "True", "False", brackets_conjunctions=False),
    ("{} == {}", "{} != {}"),
    ("{} is {}", "{} is not {}"),
    ("{} in {}", "{} not in {}"),
    ("isnan({})", "not isnan({})"),
    chains=True,
    negation="not {}",
    spelling=lambda operator: operator.python,
    clock="_hour({})",
    text="_lowered({})",
    comment=lambda text: f"  # {text}",
    width=88,
)
JAVASCRIPT = ScriptLanguage(
    literals.javascript,
    literals.javascript,
    frozenset(JAVASCRIPT_WORDS.split()),
    Connectives(brackets_conjunctions=False),
    ("{} === {}", "{} !== {}"),
    ("{} === {}", "{} !== {}"),
    ("{1}.includes({0})", "!{1}.includes({0})"),
    ("isNaN({})", "!isNaN({})"),
    chains=False,
    negation="!{}",
    spelling=lambda operator: operator.javascript,
    clock="readHour({})",
    text="lowerCase({})",
    # In a page, "</script" or "<!--" would end or change the script even from inside a comment.
    comment=lambda text: f" // {text.replace('<', '‹')}",
    width=100,
)


def _in_words(column: Column) -> str:
    """Return a column's name, with each sign of an unnamed formula written as a word."""
    if not column.formula or words.definition(column):
        return column.name
    return column.formula.spell(
        lambda operand, view: show(operand),
        lambda part: f"{{0}} {part.key} {{1}}" if part.operator.binding else part.operator.written,
    )


def variables(columns: Iterable[Column], reserved: frozenset[str]) -> dict[str, str]:
    """Name a lower-case variable for each column. The templates' names have capitals or `_`."""
    names: dict[str, str] = {}
    taken = set(reserved)
    for name, text in ((column.name, _in_words(column)) for column in columns):
        text = re.sub("(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", text)).lower()
        # Letters newer than Unicode 3.2 may be unknown to the interpreter that runs the code.
        known = (
            c if unicodedata.ucd_3_2_0.category(c)[0] in "LMN" and f"a{c}".isidentifier() else " "
            for c in text
        )
        stem = "_".join(unicodedata.normalize("NFKC", "".join(known)[:40]).split())
        stem = stem if stem.isidentifier() else f"column_{stem}".rstrip("_")
        candidates = (
            stem + suffix for suffix in ("", "_", *(f"_{n}" for n in range(2, len(names) + 3)))
        )
        names[name] = next(c for c in candidates if c not in taken)
        taken.add(names[name])
    return names


class Writer(InfixPrinter):
    def __init__(self, rule_set: RuleSet, program: Program, language: ScriptLanguage) -> None:
        self.rule_set, self.derived, self.language = rule_set, program.derived, language
        self.program, self.connectives = program, language.connectives
        self.variable = variables([*program.inputs, *self.derived], language.reserved)
        self.tests_nan = False  # known once the conditions are written

    def with_figures(self, indent: str, statement: str, rule: Rule) -> str:
        """Put a rule's figures beside its statement, or above it if the line would be too long."""
        comment = self.language.comment(captions.beside(rule, self.rule_set))
        if len(line := indent + statement + comment) <= self.language.width:
            return line
        return f"{indent}{comment.lstrip()}\n{indent}{statement}"

    def expression(self, formula: Formula) -> str:
        spelling = self.language.spelling
        return formula.spell(self.operand, lambda part: spelling(part.operator).split("\n")[0])

    def operand(self, operand: Any, view: View) -> str:
        language = self.language
        if not isinstance(operand, str):
            return repr(operand)
        if view == "piece":
            return language.literal(operand)
        name = self.variable[operand]
        if view == "clock":
            arguments = ["row", language.literal(operand), name]
            if epoch := EPOCHS.get(self.rule_set.column[operand].spelling.epoch):
                arguments.append(language.literal(epoch))
            return language.clock.format(", ".join(arguments))
        return language.text.format(name) if view == "text" else name

    @property
    def functions(self) -> list[str]:
        """The definitions of the operators' functions that the derived values call."""
        parts = (
            part for column in self.derived if column.formula for part in column.formula.parts()
        )
        bodies = (self.language.spelling(part.operator).partition("\n")[2] for part in parts)
        return [dedent(body) for body in dict.fromkeys(bodies) if body]

    def conjunction(self, when: Sequence[Condition]) -> str:
        columns = self.rule_set.column
        return self.all_of([self.spell(test.predicate, columns[test.column]) for test in when]).text

    def needs_guard(self, column: Column) -> bool:
        return column.kind == "date"  # a missing number is NaN, but a missing date is null

    def is_missing(self, column: Column, negated: bool) -> Infix:
        if column.kind != "numeric":
            return self.among(column, ValueSet([None], negated))
        self.tests_nan = True
        return Infix(self.language.nan[negated].format(self.variable[column.name]))

    def comparisons(self, column: Column, bounds: Sequence[Comparison]) -> list[Infix]:
        language, name = self.language, self.variable[column.name]
        literal = show if column.kind == "numeric" else language.day
        sides = [(test.sign, literal(test.bound)) for test in bounds]
        if len(sides) == 2 and language.chains:
            (low_sign, low), (high_sign, high) = sides
            return [Infix(f"{low} {low_sign.replace('>', '<')} {name} {high_sign} {high}")]
        return [
            Infix(language.equal[0].format(name, end) if sign == "=" else f"{name} {sign} {end}")
            for sign, end in sides
        ]

    def among(self, column: Column, test: ValueSet) -> Infix:
        language, name = self.language, self.variable[column.name]
        if column.formula and column.kind == "boolean":  # a text test is never missing
            if test.passes(True) == test.passes(False):
                return Infix(language.literal(test.passes(True)))
            return Infix(name if test.passes(True) else language.negation.format(name))
        if len(test.values) > 1:
            return Infix(language.among[test.negated].format(name, language.literal(test.values)))
        [value] = test.values
        patterns = language.equal if isinstance(value, str) else language.same
        return Infix(patterns[test.negated].format(name, language.literal(value)))


def reading(column: Column, tests: Sequence[Condition]) -> dict[str, Any]:
    """Return the arguments that tell the generated reader how this column's cells are spelt."""
    arguments: dict[str, Any] = {"missing": column.spelling.missing}
    if column.kind == "numeric":
        decimal = column.spelling.decimal.replace(".", "")
        arguments |= {
            "codes": column.spelling.missing_numbers,
            "drop": column.spelling.number_noise,
            "decimal": decimal,
            "accounting": column.spelling.accounting,
        }
    arguments["lines"] = unifies_line_breaks(column, tests)
    if column.kind == "date":
        arguments |= {"pattern": column.spelling.date_format, "gap": column.spelling.date_gap}
        arguments["epoch"] = EPOCHS.get(column.spelling.epoch)
    return {key: value for key, value in arguments.items() if value}


def _record(rule: Rule, sentence: str, rule_set: RuleSet) -> dict[str, Any]:
    """Return the fields of a generated rule besides its id and answer."""
    known = write_statistics(rule_set.basis(rule), rule_set.outcome) | {
        "name": rule.name,
        "note": rule.note,
    }
    figures = {key: known[key] for key in RECORD if known.get(key, "") != ""}
    return {"when": sentence} | figures


def module(template: str, writer: Writer, **more: Any) -> str:
    rule_set, program, language = writer.rule_set, writer.program, writer.language
    inputs = program.inputs
    readings = {c.name: reading(c, rule_set.tests.get(c.name, ())) for c in inputs}
    # Each kind's reader has only the parameters that some column needs.
    needs = {(c.kind, key) for c in inputs for key in readings[c.name]}
    sentences = words.sentences([rule.when for rule in rule_set.all_rules], rule_set.column)
    records = {
        rule.id: _record(rule, sentence, rule_set)
        for rule, sentence in zip(rule_set.all_rules, sentences)
    }
    return render(
        template,
        rule_set=rule_set,
        steps=program.steps,
        writer=writer,
        literal=language.literal,
        columns=columns,
        readings=readings,
        kinds={column.kind for column in inputs},
        views={view for _, view in rule_set.reads},
        hours=EPOCH_HOURS,
        gives_numbers=any(column.kind == "numeric" for column in writer.derived),
        needs=needs,
        formatted=any(kind == "numeric" for kind, _ in needs),
        readers=PYTHON_READERS,
        label_type=type(rule_set.fallbacks[-1].then).__name__,
        records=records,
        **more,
    )


def python(rule_set: RuleSet, options: EmitOptions, formatted: bool = True) -> str:
    writer = Writer(rule_set, lower(rule_set, options.layout), PYTHON)
    source = module("python.py.j2", writer)
    if not formatted:
        return source
    return with_black(source, is_needed=bool(writer.derived) or black_may_change(source))


def black_may_change(source: str) -> bool:
    """Whether a line is too long, or holds something that black would spell differently.

    The template lays out all else as black does, except formulas. Importing and running black
    takes a fifth of a small compile.
    """
    code = re.sub(r"(?ms)^# fmt: off$.*?^# fmt: on$", "", source)
    # A character is never wider than its number of bytes.
    widest = max(map(len, code.encode(errors="replace").splitlines()))
    return widest > PYTHON.width or bool(re.search(RESPELT_BY_BLACK, code))


def with_black(source: str, is_needed: bool = True) -> str:
    if source.count("\n") > MOST_FORMATTED_LINES:
        note(f"Over {MOST_FORMATTED_LINES:,} lines, so the Python is not formatted by black.")
        return source
    if not is_needed:
        return source
    import black

    return black.format_str(source, mode=black.Mode())


def javascript(rule_set: RuleSet, options: EmitOptions, for_page: bool = False) -> str:
    writer = Writer(rule_set, lower(rule_set, options.layout), JAVASCRIPT)
    return module("javascript.js.j2", writer, for_page=for_page)
