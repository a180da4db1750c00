"""Run JavaScript, Java, Go and C# on some rows, with the programs that are on the PATH."""

import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rulegen.check.execution import Case, Reply, Verdict, as_text, stale
from rulegen.emit import compiled
from rulegen.emit.records import field_type, typed_cell
from rulegen.emit.render import render
from rulegen.emit.typed import Language, field_names
from rulegen.errors import RulegenError
from rulegen.model.columns.column import Label
from rulegen.model.ruleset import RuleSet
from rulegen.scoring.witnesses import Row


class Failed(Exception):
    """The code does not compile, or stops."""


@dataclass(frozen=True)
class Toolchain:
    language: Language | None  # None where a row is not typed
    runner: str  # a template, and the name of the file that it makes
    # Given the source, the path to save it at and the name by which the runner refers to it.
    place: Callable[[str], tuple[str, str]]
    commands: tuple[str, ...]  # in which {} is that place. The last answers the rows.


def _captured(pattern: str, source: str) -> str:
    match = re.search(pattern, source, re.MULTILINE)
    return match[1] if match else ""


def _java_place(source: str) -> tuple[str, str]:
    package, name = (
        _captured(r"^package ([\w.]+);", source),
        _captured(r"^public .*class (\w+)", source),
    )
    return f"{name or 'Rules'}.java", f"{package}.{name}".lstrip(".")


NODE = Toolchain(None, "runner.mjs", lambda source: ("rules.mjs", ""), ("node runner.mjs",))
TOOLCHAINS = {
    ".js": NODE,
    ".mjs": NODE,
    ".java": Toolchain(
        compiled.JAVA,
        "RulegenRunner.java",
        _java_place,
        ("javac -Xlint:all -encoding UTF-8 -d . {} RulegenRunner.java", "java -cp . RulegenRunner"),
    ),
    ".go": Toolchain(
        compiled.GO,
        "main.go",
        lambda source: ("rules/rules.go", ""),
        ("go mod init runner", "go run ."),
    ),
    ".cs": Toolchain(
        compiled.CSHARP,
        "Runner.cs",
        lambda source: ("Rules.cs", _captured(r"^namespace ([\w.]+)", source)),
        ("mcs -codepage:utf8 -warn:4 -out:runner.exe {} Runner.cs", "mono runner.exe"),
    ),
}


class Run(NamedTuple):
    replies: list[Reply]
    warnings: list[str]
    seconds: float  # that the extra `turns` over the rows took


def _encoded(cell: Any, kind: str) -> str:
    """Encode a cell so that nothing depends on how a language parses numbers or decodes text."""
    if cell is None:
        return ""
    if kind in ("timestamp", "time"):
        day, hour = cell if kind == "timestamp" else ("2000-01-01", cell)
        return f"{day}T{hour:02.0f}:30"
    if kind == "numeric":
        return str(struct.unpack("q", struct.pack("d", cell))[0])
    return b64encode(cell.encode()).decode() if kind == "nominal" else str(cell * 1)


def _lines(rows: Sequence[Row], rule_set: RuleSet) -> str:
    """Return a runner's input. Text stays raw, so that the code must trim it and find blanks."""
    columns = []
    for column in rule_set.inputs:
        kind, cells = field_type(column, rule_set), [row[column.name] for row in rows]
        typed = {c: c if kind == "nominal" else typed_cell(column, rule_set, c) for c in set(cells)}
        encoded = {cell: _encoded(value, kind) for cell, value in typed.items()}
        columns.append([encoded[cell] for cell in cells])
    return "".join("\t".join([*cells, "."]) + "\n" for _, *cells in zip(rows, *columns))


def _label(encoded: str, like: Label) -> Label:
    """Decode a runner's answer to the type of `like`."""
    text = b64decode(encoded).decode()
    if isinstance(like, bool):
        return text.lower() == "true"
    return text if isinstance(like, str) else float(text)


def run(source: str, suffix: str, rule_set: RuleSet, rows: Sequence[Row], turns: int = 0) -> Run:
    """Compile the source beside a runner, and return its answer for each row."""
    toolchain = TOOLCHAINS[suffix]
    for program in (command.split()[0] for command in toolchain.commands):
        if not shutil.which(program):
            raise RulegenError(f"Running {suffix} needs {program}, which is not on the PATH.")
    (place, name), language, fields = toolchain.place(source), toolchain.language, {}
    if language:
        names = field_names(rule_set, language)
        fields = {names[c.name]: field_type(c, rule_set) for c in rule_set.inputs}
    stdin = _lines(rows, rule_set) if language else json.dumps(rows, default=str)
    runner = render(f"runners/{toolchain.runner}.j2", name=name, fields=fields, turns=turns)
    warnings = []
    with tempfile.TemporaryDirectory() as folder:
        for path, text in ((place, source), (toolchain.runner, runner)):
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_text(text, encoding="utf-8")
        for command in toolchain.commands:
            done = subprocess.run(
                command.format(place).split(),
                cwd=folder,
                env=os.environ | {"GOWORK": "off", "GOPROXY": "off"},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
            )
            if done.returncode:
                raise Failed("\n    ".join((done.stderr or done.stdout).strip().splitlines()[:8]))
            lines = done.stderr.splitlines()
            warnings += [
                text for text in lines if "warning" in text and toolchain.runner not in text
            ]
    *lines, nanoseconds = done.stdout.split("\n")
    try:
        pairs, like = (line.split("\t") for line in lines), rule_set.fallbacks[-1].then
        replies: list[Reply] = [(rule_id, _label(text, like)) for rule_id, text in pairs]
        return Run(replies, warnings, int(nanoseconds) / 1e9)
    except ValueError:
        raise Failed(
            "Its answers cannot be read: it prints something else too, or gives answers of"
            " another type."
        ) from None


def check_program(source: str, name: str, rule_set: RuleSet, cases: Sequence[Case]) -> Verdict:
    verdict, suffix = Verdict(name, notes=stale(source, rule_set)), Path(name).suffix.lower()
    rows = [(case.values, case.rule) for case in cases]
    written = as_text(cases, rule_set)
    if TOOLCHAINS[suffix].language:
        texts = [c.name for c in rule_set.inputs if field_type(c, rule_set) == "nominal"]
        written = [
            (row | {name: raw[name] for name in texts}, rule)
            for (row, rule), (raw, _) in zip(rows, written if texts else ())
        ]
    rows += written
    try:
        result = run(source, suffix, rule_set, [row for row, _ in rows])
    except Failed as error:
        verdict.faults.append(f"It does not run: {error}")
        return verdict
    for (row, rule), reply in zip(rows, result.replies):
        verdict.judge(row, rule, reply)
    if len(result.replies) != len(rows):
        verdict.faults.append(f"It answers {len(result.replies):,} rows of {len(rows):,}.")
    verdict.notes += result.warnings[:3]
    return verdict
