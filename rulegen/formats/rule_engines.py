"""Recognise the files of other rule engines, in order to say what to do with them."""

import re
from typing import NoReturn

from rulegen.errors import RulegenError

DROOLS_TABLE = re.compile(r"RuleTable(\s|$)")  # the cell with which a Drools spreadsheet starts
# For each format: its extensions, and a pattern that the start of a file has.
FORMATS = {
    "DMN": ((".dmn",), rb"(?s)\A\W*<.*omg\.org/spec/DMN"),
    "Drools": (
        (".drl", ".rdrl", ".dslr", ".gdst"),
        rb'(?ms)^rule "[^"\n]+"\s.*?^\s*when\s*$|^[,;\t"]*RuleTable\b.*\bCONDITION\b',
    ),
}


def refuse_if_recognised(name: str, start: bytes) -> None:
    for engine, (extensions, pattern) in FORMATS.items():
        if name.lower().endswith(extensions) or re.search(pattern, start):
            refuse(name, engine)


def refuse(name: str, engine: str) -> NoReturn:
    raise RulegenError(
        f"{name} is a {engine} file, which rulegen does not read. Copy its rules into a sheet with"
        " a row for each rule, a column for each input, and the answers under Then."
    )
