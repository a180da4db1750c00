"""The Java, Go and C# targets."""

import json
import re

from rulegen.emit.typed import RESERVED, Language, Writer
from rulegen.errors import RulegenError, quoted
from rulegen.model.program import Step
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions

# In Java a method may have 64 kB, and is not compiled to machine code above 8 kB. A class may
# have 65,535 constants. Sizes here are in characters of code, which are more than its bytes.
JAVA_METHOD, JAVA_RULE, JAVA_RULES = 12_000, 40_000, 5_000
JAVA_RETURN = 40
JAVA_CLASSES: tuple[str, ...] = ("Row", "Rule", "Values", "Builder", "Details")
JAVA_CLASSES += ("String", "Double", "Boolean", "Object", "List", "Map", "HashMap", "Arrays")


def _ascii(text: str) -> str:
    """Escape all but ASCII, so that the compiler's default encoding does not matter."""
    return "".join(c if c.isascii() else json.dumps(c)[1:-1] for c in text)


def _is_hidden(character: str) -> bool:
    """Return whether a reader could not see the character, as with an accent that stands apart."""
    return not character.isprintable() or "\u0300" <= character <= "\u036f"


def _string(text: str) -> str:
    return '"' + "".join(json.dumps(c, ensure_ascii=_is_hidden(c))[1:-1] for c in text) + '"'


def _go_string(text: str) -> str:
    """Go has no escapes for the halves of a surrogate pair."""
    parts = (
        f"\\U{ord(c):08x}" if ord(c) > 0xFFFF and not c.isprintable() else _string(c)[1:-1]
        for c in text
    )
    return f'"{"".join(parts)}"'


def _types(text: str, truth: str, nullable: str, whole: str, double: str) -> dict[object, str]:
    labels: dict[object, str] = {str: text, bool: truth, int: whole, float: double}
    return labels | {"nominal": text, "test": truth, "boolean": nullable, "numeric": double}


JAVA = Language(
    name="Java",
    template="java.java.j2",
    string=lambda text: _ascii(_string(text)),
    fields={"numeric": "Double", "boolean": "Boolean", "nominal": "String", "date": "LocalDate"}
    | {"timestamp": "LocalDateTime", "time": "LocalTime"},
    types=_types("String", "boolean", "Boolean", "long", "double"),
    nan="Double.NaN",
    is_nan="Double.isNaN({})",
    truths={True: "Boolean.TRUE.equals({})", False: "Boolean.FALSE.equals({})", None: "{} == null"},
    date="LocalDate.ofEpochDay((long) {})",
    field="row.{}()",
    capitalizes_fields=False,
    equal=("{0}.equals({1})", "!{0}.equals({1})"),
    long="{}L",
    comment=_ascii,
)
GO = Language(
    name="Go",
    template="go.go.j2",
    string=_go_string,
    fields={"numeric": "*float64", "boolean": "*bool", "nominal": "string"}
    | dict.fromkeys(("date", "timestamp", "time"), "*time.Time"),
    types=_types("string", "bool", "*bool", "int64", "float64"),
    nan="math.NaN()",
    is_nan="math.IsNaN({})",
    truths={True: "truth({}, true)", False: "truth({}, false)", None: "{} == nil"},
    date="time.Unix(int64({})*86400, 0).UTC()",
    field="row.cells.{}",
    package=r"[A-Za-z]\w*",
    line_break=" &&\n{}",
)
CSHARP = Language(
    name="C#",
    template="csharp.cs.j2",
    string=_string,
    fields={"numeric": "double?", "boolean": "bool?", "nominal": "string", "time": "TimeSpan?"}
    | dict.fromkeys(("date", "timestamp"), "DateTime?"),
    types=_types("string", "bool", "bool?", "long", "double"),
    nan="double.NaN",
    is_nan="double.IsNaN({})",
    truths={True: "{} == true", False: "{} == false", None: "{} == null"},
    date="DateTime.MinValue.AddDays({})",
    capitalizes_functions=True,
)


def java(rule_set: RuleSet, options: EmitOptions) -> str:
    name = options.file_stem or "Rules"
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or name in (*RESERVED, *JAVA_CLASSES):
        raise RulegenError(
            f"A Java class is named after its file, and {quoted(name)} cannot be the name of"
            " this class. Choose another file name, such as Rules.java."
        )
    writer = Writer(rule_set, JAVA)
    if len(writer.rules) > JAVA_RULES:
        raise RulegenError(
            f"One Java class cannot hold over {JAVA_RULES:,} rules. Learn fewer rules."
        )
    record_size = 60 + 10 * len(rule_set.outcome.classes)

    def size(step: Step) -> int:
        characters = JAVA_RETURN + sum(len(writer.code[test].text) for test in step.when)
        if characters > JAVA_RULE:
            raise RulegenError(f"{step.title} has too many values for one Java method.")
        return characters

    parts = writer.program.split(size, JAVA_METHOD)
    records_per_method = max(JAVA_METHOD // record_size, 1)
    return writer.source(options, name=name, parts=parts, records_per_method=records_per_method)


def go(rule_set: RuleSet, options: EmitOptions) -> str:
    return Writer(rule_set, GO).source(options)


def csharp(rule_set: RuleSet, options: EmitOptions) -> str:
    return Writer(rule_set, CSHARP).source(options)
