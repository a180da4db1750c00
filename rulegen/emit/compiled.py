"""The Java, Go and C# targets."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from rulegen.emit.records import RecordWriter
from rulegen.emit.render import render
from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import BLANKS, Column, Label
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import MONTHS, WEEKDAYS
from rulegen.model.language import words
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions

# The words of the three languages, the methods of their objects, and the templates' own names.
RESERVED = """
    abstract as assert base bool boolean break byte case catch chan char checked class const
    continue decimal default defer delegate do double else enum event explicit extends extern
    fallthrough false final finally fixed float for foreach func go goto if implements implicit
    import in instanceof int interface internal is lock long map namespace native new nil null
    object operator out override package params permits private protected public range readonly
    record ref return sbyte sealed select short sizeof stackalloc static strictfp string struct
    super switch synchronized this throw throws transient true try type typeof uint ulong unchecked
    unsafe ushort using var virtual void volatile while yield clone equals finalize getclass
    gethashcode gettype hashcode memberwiseclone notify notifyall referenceequals tostring wait row
    rule math strings time float64 contains day dayofmonth days divide endswith hour lines lower
    month number oneof startswith text truth weekday
"""
SIGNS = {" + ": " plus ", " - ": " minus ", " * ": " times ", " / ": " over "}
PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))
LONGEST_TEXT = 10_000  # of a literal. Java's limit is 65,535 bytes.
# In Java a method may have 64 kB, and is not compiled to machine code above 8 kB. A class may
# have 65,535 constants. Sizes here are in characters of code, which are more than its bytes.
JAVA_METHOD, JAVA_RULE, JAVA_RULES = 12_000, 40_000, 5_000


def _ascii(text: str) -> str:
    """With \\u escapes, so that the compiler's idea of the encoding does not matter."""
    return "".join(c if c.isascii() else json.dumps(c)[1:-1] for c in text)


def _string(text: str) -> str:
    return '"' + "".join(json.dumps(c, ensure_ascii=not c.isprintable())[1:-1] for c in text) + '"'


def _go_string(text: str) -> str:
    """Go has no escapes for the halves of a surrogate pair."""
    parts = (
        f"\\U{ord(c):08x}" if ord(c) > 0xFFFF and not c.isprintable() else _string(c)[1:-1]
        for c in text
    )
    return f'"{"".join(parts)}"'


@dataclass(frozen=True)
class Language:
    name: str
    template: str
    string: Callable[[str], str]
    fields: Mapping[str, str]  # the type of each kind of field
    types: Mapping[object, str]  # of each kind of value, and of each type of label
    field: str  # how a field of the row is read
    nan: str
    is_nan: str
    truths: Mapping[object, str]  # the tests of a boolean that may be missing, by what passes
    package: str = r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*"
    exports_capitals: bool = True
    calls_capitals: bool = False
    equal: tuple[str, str] = ("{0} == {1}", "{0} != {1}")
    long: str = "{}"


def _types(text: str, truth: str, nullable: str, whole: str, double: str) -> dict[object, str]:
    kinds: dict[object, str] = {
        "nominal": text,
        "test": truth,
        "boolean": nullable,
        "numeric": double,
    }
    return kinds | {str: text, bool: truth, int: whole, float: double}


JAVA = Language(
    "Java",
    "java.java.j2",
    lambda text: _ascii(_string(text)),
    {"numeric": "Double", "boolean": "Boolean", "nominal": "String", "date": "LocalDate"}
    | {"timestamp": "LocalDateTime", "time": "LocalTime"},
    _types("String", "boolean", "Boolean", "long", "double"),
    "row.{}()",
    "Double.NaN",
    "Double.isNaN({})",
    {True: "Boolean.TRUE.equals({})", False: "Boolean.FALSE.equals({})", None: "{} == null"},
    exports_capitals=False,
    equal=("{0}.equals({1})", "!{0}.equals({1})"),
    long="{}L",
)
GO = Language(
    "Go",
    "go.go.j2",
    _go_string,
    {"numeric": "*float64", "boolean": "*bool", "nominal": "string"}
    | dict.fromkeys(("date", "timestamp", "time"), "*time.Time"),
    _types("string", "bool", "*bool", "int64", "float64"),
    "row.{}",
    "math.NaN()",
    "math.IsNaN({})",
    {True: "truth({}, true)", False: "truth({}, false)", None: "{} == nil"},
    package=r"[A-Za-z]\w*",
)
CSHARP = Language(
    "C#",
    "csharp.cs.j2",
    _string,
    {"numeric": "double?", "boolean": "bool?", "nominal": "string", "time": "TimeSpan?"}
    | dict.fromkeys(("date", "timestamp"), "DateTime?"),
    _types("string", "bool", "bool?", "long", "double"),
    "row.{}",
    "double.NaN",
    "double.IsNaN({})",
    {True: "{} == true", False: "{} == false", None: "{} == null"},
    calls_capitals=True,
)


def identifier(title: str, taken: Collection[str]) -> str:
    """In camel case and ASCII. `taken` is in lower case."""
    for sign, word in SIGNS.items():
        title = title.replace(sign, word)
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", plain)[:8]
    parts = parts if parts and not parts[0].isdigit() else ["column", *parts]
    stem = parts[0].lower() + "".join(part.capitalize() for part in parts[1:])
    stem += "Value" * (stem.lower() in RESERVED.split())
    names = (f"{stem}{n if n > 1 else ''}" for n in range(1, len(taken) + 2))
    return next(name for name in names if name.lower() not in taken)


def field_names(rule_set: RuleSet, language: Language) -> dict[str, str]:
    found: dict[str, str] = {}
    for column in rule_set.inputs:
        name = identifier(column.name, {own.lower() for own in found.values()})
        found[column.name] = name[0].upper() + name[1:] if language.exports_capitals else name
    return found


class Writer(RecordWriter):
    def __init__(self, rule_set: RuleSet, language: Language) -> None:
        super().__init__(rule_set)
        self.language, self.fields = language, field_names(rule_set, language)
        self.values: dict[str, tuple[str, str]] = {}  # the type and the code of each name
        self.calls: set[str] = set()  # the functions that the template must define
        self.write()

    def _call(self, function: str, *operands: str) -> str:
        self.calls.add(function)
        name = function[0].upper() + function[1:] if self.language.calls_capitals else function
        return f"{name}({', '.join(operands)})"

    def define(self, title: str, kind: str, code: str) -> str:
        name = identifier(title, {own.lower() for own in self.values})
        self.values[name] = self.language.types[kind], code
        return name

    def read(self, column: Column) -> str:
        cell, spelling = self.language.field.format(self.fields[column.name]), column.spelling
        if column.kind == "nominal":
            text = self._call("text", cell, *map(self.text, (*BLANKS[1:], *spelling.missing)))
            tests = self.rule_set.tests.get(column.name, ())
            has_lines = any("\n" in value for test in tests for value in test.values)
            return self._call("lines", text) if has_lines and not spelling.keeps_returns else text
        if column.kind == "numeric":
            return self._call("number", cell, *map(self.number, spelling.missing_numbers))
        return self._call("days", cell) if column.kind == "date" else cell

    def hour(self, column: Column) -> str:
        return self._call("hour", self.language.field.format(self.fields[column.name]))

    def lower(self, name: str) -> str:
        return self._call("lower", name)

    def apply(self, formula: Formula, operands: Sequence[str]) -> str:
        pattern = formula.operator.typed
        if call := re.fullmatch(r"(!?)(\w+)\((.*)\)", pattern):
            return call[1] + self._call(call[2], call[3].format(*operands))
        code = pattern.format(*operands)
        # Without the conversion Go may fuse a product with a sum, and round only once.
        return f"float64({code})" if self.language is GO and formula.key == "times" else code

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

    def is_missing(self, name: str, wanted: bool) -> str:
        return "!" * (not wanted) + self.language.is_nan.format(name)

    def within(self, name: str, bounds: Sequence[tuple[str, str]], or_missing: bool) -> str:
        code = " && ".join(f"{name} {'==' if sign == '=' else sign} {end}" for sign, end in bounds)
        if not or_missing:
            return code
        return f"({f'({code})' if bounds[1:] else code} || {self.is_missing(name, True)})"

    def among(self, name: str, texts: Sequence[str], wanted: bool) -> str:
        if len(texts) == 1:
            return self.language.equal[not wanted].format(name, *texts)
        return "!" * (not wanted) + self._call("oneOf", name, *texts)

    def among_truths(self, name: str, passing: Sequence[Any], column: Column) -> str:
        if column.formula:
            return "!" * (not passing[0]) + name
        self.calls.add("truth")
        tests = [self.language.truths[own].format(name) for own in passing]
        return f"({' || '.join(tests)})" if tests[1:] else tests[0]

    def label(self, value: Label) -> str:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bool):
            return str(value).lower()
        return self.language.long.format(value) if isinstance(value, int) else repr(value)

    def condition(self, tests: Sequence[str], indent: str) -> str:
        if len(tests) == 1:
            return tests[0][1:-1] if tests[0].startswith("(") else tests[0]
        if sum(map(len, tests)) < 70:
            return " && ".join(tests)
        return (f" &&\n{indent}" if self.language is GO else f"\n{indent}&& ").join(tests)

    def record(self, rule: Rule) -> tuple[list[str], list[str]]:
        """The fields of a rule, and then the size of each class among its rows."""
        basis, when = self.rule_set.basis(rule), words.sentence(rule.when, self.rule_set.column)
        sizes = self.rule_set.outcome.weights(basis) if basis and basis.rows else ()
        texts = (self.text(own[:LONGEST_TEXT]) for own in (when, rule.name, rule.note))
        return [f'"{rule.id}"', self.label(rule.then), *texts], [
            self.number(float(n)) for n in sizes
        ]

    def comment(self, text: str) -> str:
        """Java reads \\u even in a comment."""
        text = words.printable(text).replace("\\", "∖").rstrip()
        return _ascii(text) if self.language is JAVA else text

    def parts(self) -> Iterator[list[tuple[Rule, list[str]]]]:
        """The tests, in as many methods as Java needs."""
        if len(self.tests) > JAVA_RULES:
            raise RulegenError(f"One Java class cannot hold over {JAVA_RULES:,} rules. Use fewer.")
        part: list[tuple[Rule, list[str]]] = []
        size = 0
        for rule, tests in self.tests:
            own = sum(map(len, tests)) + 40 + 10 * len(self.rule_set.outcome.classes)
            if own > JAVA_RULE:
                raise RulegenError(f"{rule.id} has too many values for one Java method.")
            if part and size + own > JAVA_METHOD:
                yield part
                part, size = [], 0
            part.append((rule, tests))
            size += own
        yield part


def _source(rule_set: RuleSet, options: EmitOptions, language: Language, **more: Any) -> str:
    package = options.package
    if package is not None and not re.fullmatch(language.package, package, re.ASCII):
        raise RulegenError(f"--package: {quoted(package)} is no such name in {language.name}.")
    writer, classes = Writer(rule_set, language), rule_set.outcome.classes
    return render(
        language.template,
        rule_set=rule_set,
        writer=writer,
        language=language,
        package=package,
        classes=list(map(writer.label, classes)),
        calls=writer.calls,
        kinds=set(writer.types.values()),
        answer_type=language.types[type(rule_set.fallbacks[-1].then)],
        class_type=language.types[type(classes[0])] if classes else None,
        padding=writer.text(PADDING),
        names={"weekday": map(writer.text, WEEKDAYS), "month": map(writer.text, MONTHS)},
        **more,
    )


def java(rule_set: RuleSet, options: EmitOptions) -> str:
    name = options.file_stem or "Rules"
    taken = (
        *RESERVED.split(),
        "Row",
        "Rule",
        "Values",
        "String",
        "Double",
        "Boolean",
        "List",
        "Map",
    )
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or name in taken:
        raise RulegenError(
            f"A Java class has its file's name, so {quoted(name)} will not do. Try Rules."
        )
    if len(rule_set.inputs) > 254:
        raise RulegenError("A Java record cannot have over 254 fields. Learn from fewer columns.")
    return _source(rule_set, options, JAVA, name=name)


def go(rule_set: RuleSet, options: EmitOptions) -> str:
    return _source(rule_set, options, GO)


def csharp(rule_set: RuleSet, options: EmitOptions) -> str:
    return _source(rule_set, options, CSHARP)
