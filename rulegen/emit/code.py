"""The Python and JavaScript targets, which differ only in how they spell things."""

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from textwrap import dedent
from typing import Any

from rulegen.emit import literals
from rulegen.emit.render import render
from rulegen.errors import note
from rulegen.model.columns import column as columns
from rulegen.model.columns.column import Column, show
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import Operator, View
from rulegen.model.columns.terms import EPOCH_HOURS, EPOCHS
from rulegen.model.language import words
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import comparisons
from rulegen.model.program import steps
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.rulefile.statistics import write_statistics

# black needs about a second for this many.
MOST_FORMATTED_LINES = 1500
RECORD = ("counts", "rows", "mean", "sd", "name", "note", "weights")
JAVASCRIPT_WORDS = """
    arguments await break case catch class const continue debugger default delete do else enum eval
    export extends false finally for function if implements import in instanceof interface let new
    null package private protected public return row static super switch this throw true try typeof
    undefined var void while with yield
"""


@dataclass(frozen=True)
class Language:
    literal: Callable[[Any], str]
    day: Callable[[str], str]
    reserved: frozenset[str]
    all_of: str
    any_of: str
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


PYTHON = Language(
    literals.python,
    lambda day: repr(date.fromisoformat(day)).removeprefix("datetime."),
    frozenset([*keyword.kwlist, "row", "date", "isnan", "l"]),
    " and ",
    " or ",
    ("{} == {}", "{} != {}"),
    ("{} is {}", "{} is not {}"),
    ("{} in {}", "{} not in {}"),
    ("isnan({})", "not isnan({})"),
    chains=True,
    negation="not {}",
    spelling=lambda operator: operator.python,
    clock="_hour({})",
    text="_lowered({})",
)
JAVASCRIPT = Language(
    literals.javascript,
    literals.javascript,
    frozenset(JAVASCRIPT_WORDS.split()),
    " && ",
    " || ",
    ("{} === {}", "{} !== {}"),
    ("{} === {}", "{} !== {}"),
    ("{1}.includes({0})", "!{1}.includes({0})"),
    ("isNaN({})", "!isNaN({})"),
    chains=False,
    negation="!{}",
    spelling=lambda operator: operator.javascript,
    clock="readHour({})",
    text="lowerCase({})",
)


def _in_words(column: Column) -> str:
    """Its name, with a word for each sign."""
    if not column.formula or words.definition(column):
        return column.name
    return column.formula.spelt(
        lambda own, view: show(own),
        lambda part: f"{{0}} {part.key} {{1}}" if part.operator.binding else part.operator.written,
    )


def variables(columns: Iterable[Column], reserved: frozenset[str]) -> dict[str, str]:
    """A distinct lower-case identifier for each column. The module's own have capitals or `_`."""
    found: dict[str, str] = {}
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
            stem + suffix for suffix in ("", "_", *(f"_{n}" for n in range(2, len(found) + 3)))
        )
        found[name] = next(c for c in candidates if c not in taken)
        taken.add(found[name])
    return found


class Writer:
    def __init__(self, rule_set: RuleSet, language: Language) -> None:
        self.rule_set, self.language = rule_set, language
        self.derived = [column for column in rule_set.used if column.formula]
        self.variable = variables([*rule_set.inputs, *self.derived], language.reserved)
        self.tests_nan = False  # known once the conditions are written

    def expression(self, formula: Formula) -> str:
        language = self.language

        def leaf(own: Any, view: View) -> str:
            if view == "piece" or not isinstance(own, str):
                return language.literal(own) if view == "piece" else repr(own)
            if view == "clock":
                epoch = EPOCHS.get(self.rule_set.column[own].spelling.epoch)
                given = (
                    "row",
                    language.literal(own),
                    self.variable[own],
                    epoch and language.literal(epoch),
                )
                return language.clock.format(", ".join(filter(None, given)))
            return (language.text if view == "text" else "{}").format(self.variable[own])

        return formula.spelt(leaf, lambda part: language.spelling(part.operator).split("\n")[0])

    @property
    def functions(self) -> list[str]:
        """Those that its expressions call."""
        parts = (
            part for column in self.derived if column.formula for part in column.formula.parts()
        )
        bodies = (self.language.spelling(part.operator).partition("\n")[2] for part in parts)
        return [dedent(body) for body in dict.fromkeys(bodies) if body]

    def conjunction(self, when: Sequence[Condition]) -> str:
        options = [self._alternatives(test) for test in when]
        texts = [self.language.any_of.join(parts) for parts in options]
        return self.language.all_of.join(
            f"({text})" if len(parts) > 1 < len(when) else text
            for text, parts in zip(texts, options)
        )

    def _alternatives(self, test: Condition) -> list[str]:
        language, name = self.language, self.variable[test.column]
        column = self.rule_set.column[test.column]
        kind = column.kind
        if column.formula and kind == "boolean":  # which is never missing
            if test.passes(True) == test.passes(False):
                return [language.literal(test.passes(True))]
            return [name if test.passes(True) else language.negation.format(name)]
        blank, present = (
            pattern.format(name, language.literal(None))
            for pattern in (language.nan if kind == "numeric" else language.same)
        )
        if kind == "numeric":
            self.tests_nan |= test.missing if test.bounded else test.missing == test.only
        if test.bounded:
            spell = show if kind == "numeric" else language.day
            bounds = [(sign, spell(bound)) for sign, bound in comparisons(test.above, test.up_to)]
            text = language.all_of.join(f"{name} {sign} {bound}" for sign, bound in bounds)
            if bounds[0][0] == "=":
                text = language.equal[0].format(name, bounds[0][1])
            if len(bounds) == 2 and language.chains:
                (sign, low), high = bounds
                text = f"{low} {sign.replace('>', '<')} {name} {' '.join(high)}"
            if kind == "numeric":
                return [text, blank] if test.missing else [text]
            return [blank, text] if test.missing else [present + language.all_of + text]
        values = column.arranged(test.values)
        if test.missing == test.only:
            values.append(None)
        if not values:
            return [language.literal(not test.only)]
        if values == [None]:
            return [blank if test.only else present]
        if len(values) > 1:
            return [language.among[not test.only].format(name, language.literal(values))]
        patterns = language.equal if kind == "nominal" else language.same
        return [patterns[not test.only].format(name, language.literal(values[0]))]


def reading(column: Column, tests: Sequence[Condition]) -> dict[str, Any]:
    """How this column's cells differ from the usual, as arguments for its reader."""
    given: dict[str, Any] = {"missing": column.spelling.missing}
    if column.kind == "numeric":
        decimal = column.spelling.decimal.replace(".", "")
        given |= {
            "codes": column.spelling.missing_numbers,
            "drop": column.spelling.number_noise,
            "decimal": decimal,
            "accounting": column.spelling.accounting,
        }
    if column.kind == "nominal" and not column.spelling.keeps_returns:
        given["lines"] = any("\n" in value for test in tests for value in test.values)
    if column.kind == "date":
        given |= {"pattern": column.spelling.date_format, "gap": column.spelling.date_gap}
        given["epoch"] = EPOCHS.get(column.spelling.epoch)
    return {key: value for key, value in given.items() if value}


def _record(rule: Rule, rule_set: RuleSet) -> dict[str, Any]:
    """What the module's rule holds besides its id, conditions and answer."""
    known = write_statistics(rule_set.basis(rule), rule_set.outcome) | {
        "name": rule.name,
        "note": rule.note,
    }
    return {key: known[key] for key in RECORD if known.get(key, "") != ""}


def _module(
    template: str, rule_set: RuleSet, language: Language, options: EmitOptions, **more: Any
) -> str:
    inputs, writer = rule_set.inputs, Writer(rule_set, language)
    readings = {own.name: reading(own, rule_set.tests.get(own.name, ())) for own in inputs}
    return render(
        template,
        rule_set=rule_set,
        steps=steps(rule_set, options.layout),
        writer=writer,
        literal=language.literal,
        columns=columns,
        readings=readings,
        kinds={column.kind for column in inputs},
        views={view for _, view in rule_set.reads},
        hours=EPOCH_HOURS,
        gives_numbers=any(column.kind == "numeric" for column in writer.derived),
        # Each kind's reader has only the parameters that some column needs.
        needs={(c.kind, key) for c in inputs for key in readings[c.name]},
        label_type=type(rule_set.fallbacks[-1].then).__name__,
        records={rule.id: _record(rule, rule_set) for rule in rule_set.all_rules},
        **more,
    )


def python(rule_set: RuleSet, options: EmitOptions, formatted: bool = True) -> str:
    source = _module("python.py.j2", rule_set, PYTHON, options)
    if not formatted:
        return source
    if source.count("\n") > MOST_FORMATTED_LINES:
        note(f"Over {MOST_FORMATTED_LINES:,} lines, so the Python is not formatted by black.")
        return source
    import black

    return black.format_str(source, mode=black.Mode())


def javascript(rule_set: RuleSet, options: EmitOptions, for_page: bool = False) -> str:
    return _module("javascript.js.j2", rule_set, JAVASCRIPT, options, for_page=for_page)
