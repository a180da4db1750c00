"""The Python and JavaScript targets, which differ only in how they spell things."""

import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from rulegen.emit import literals
from rulegen.emit.render import render
from rulegen.errors import note
from rulegen.model import columns
from rulegen.model.columns import Column, show
from rulegen.model.conditions import Condition
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.steps import steps
from rulegen.model.thresholds import comparisons
from rulegen.options import EmitOptions
from rulegen.rulefile.evidence import write_evidence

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
)


def variables(names: Iterable[str], reserved: frozenset[str]) -> dict[str, str]:
    """A distinct lower-case identifier for each column. The module's own have capitals or `_`."""
    found: dict[str, str] = {}
    taken = set(reserved)
    for name in names:
        text = re.sub("(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", name)).lower()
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
        self.variable = variables((column.name for column in rule_set.used), language.reserved)
        self.tests_nan = False  # known once the conditions are written

    def conjunction(self, when: Sequence[Condition]) -> str:
        options = [self._alternatives(test) for test in when]
        texts = [self.language.any_of.join(parts) for parts in options]
        return self.language.all_of.join(
            f"({text})" if len(parts) > 1 < len(when) else text
            for text, parts in zip(texts, options)
        )

    def _alternatives(self, test: Condition) -> list[str]:
        language, name = self.language, self.variable[test.column]
        kind = self.rule_set.column[test.column].kind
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
            if len(bounds) == 2 and language.chains:
                (sign, low), high = bounds
                text = f"{low} {sign.replace('>', '<')} {name} {' '.join(high)}"
            if kind == "numeric":
                return [text, blank] if test.missing else [text]
            return [blank, text] if test.missing else [present + language.all_of + text]
        values = self.rule_set.column[test.column].arranged(test.values)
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
    return {key: value for key, value in given.items() if value}


def _record(rule: Rule, rule_set: RuleSet) -> dict[str, Any]:
    """What the module's rule holds besides its id, conditions and answer."""
    known = write_evidence(rule_set.basis(rule), rule_set.outcome) | {
        "name": rule.name,
        "note": rule.note,
    }
    return {key: known[key] for key in RECORD if known.get(key, "") != ""}


def _module(template: str, rule_set: RuleSet, language: Language, options: EmitOptions) -> str:
    readings = {
        column.name: reading(column, rule_set.tests[column.name]) for column in rule_set.used
    }
    return render(
        template,
        rule_set=rule_set,
        steps=steps(rule_set, options.layout),
        writer=Writer(rule_set, language),
        literal=language.literal,
        columns=columns,
        readings=readings,
        kinds={column.kind for column in rule_set.used},
        # Each kind's reader has only the parameters that some column needs.
        needs={(c.kind, key) for c in rule_set.used for key in readings[c.name]},
        label_type=type(rule_set.fallbacks[-1].then).__name__,
        records={rule.id: _record(rule, rule_set) for rule in rule_set.all_rules},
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


def javascript(rule_set: RuleSet, options: EmitOptions) -> str:
    return _module("javascript.js.j2", rule_set, JAVASCRIPT, options)
