"""Read Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

import pyarrow as pa

from rulegen.errors import RulegenError, quoted
from rulegen.formats import grid
from rulegen.formats.raw import RawTable, check_names, refuse_cell
from rulegen.model import limits
from rulegen.model.columns.column import Kind

TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{},]|[^\s{},%'"][^\s{},%]*|['"]"""
)
ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# Java's date fields as strptime's, each longer form before its prefixes.
YEAR_AND_MONTH = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
DAY_AND_TIME = {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "SSS": "%f"}
JAVA_DATES = YEAR_AND_MONTH | DAY_AND_TIME | {"'": ""}
ROW_WEIGHT = "{row weight}"


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Kind
    default: str  # the value in a sparse row that omits this attribute
    values: frozenset[str] = frozenset()
    date_format: str = ""


def read(text: str, name: str) -> RawTable:
    lines = _tokens(text, name)
    attributes = []
    for _, where, tokens in lines:
        keyword = tokens[0].lower()
        if keyword == "@data":
            break
        if keyword == "@attribute" and len(tokens) > 2:
            attributes.append(_attribute(tokens, where))
        elif keyword != "@relation":
            raise RulegenError(
                f"{where}: expected '@attribute NAME TYPE' or '@data'. Correct the line."
            )
    if not attributes:
        raise RulegenError(f"{name} declares no @attribute. Save it again from Weka.")
    names = [attribute.name for attribute in attributes]
    check_names(names, name)
    weights: dict[int, str] = {}

    def records() -> Iterator[grid.Record]:
        for line, where, tokens in lines:
            if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
                weights[line], tokens = tokens[-2], tokens[:-3]
                tokens = tokens[:-1] if tokens[-1] == "," else tokens
            yield line, _row(tokens, attributes, where)

    raw = grid.from_records(records(), grid.Header(names, name, 0, given=True), name)
    raw = replace(raw, declared={a.name: a.kind for a in attributes}, header_guessed=False)
    if not weights:
        return raw
    # Weka counts a row as often as its weight says.
    all_whole = all(re.fullmatch(r"\d+\.?0*", text) for text in weights.values())
    role = "count" if all_whole else "weight"
    cells = pa.chunked_array([[weights.get(line, "1") for line in raw.lines.tolist()]])
    return replace(raw, cells=raw.cells | {ROW_WEIGHT: cells}, roles={role: ROW_WEIGHT})


def _tokens(text: str, name: str) -> Iterator[tuple[int, str, list[str]]]:
    """Yield the number, the place for messages, and the tokens of each line that has any."""
    for line, row in enumerate(re.split(r"\r\n?|\n", text), 1):
        where = f"{name}, line {line}"
        tokens = [token for token in TOKEN.findall(row) if token[0] != "%"]
        if "'" in tokens or '"' in tokens:
            raise RulegenError(f"{where}: a quote opens here and is never closed. Close it.")
        if max(map(len, tokens), default=0) > limits.CELL_CHARACTERS:
            refuse_cell(where)
        if tokens:
            yield line, where, tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), token[1:-1])


def _values(tokens: list[str]) -> list[str]:
    return [_unquoted(token) for token in tokens if token != ","]


def _attribute(tokens: list[str], where: str) -> Attribute:
    name, declared = _unquoted(tokens[1]).strip(), tokens[2].lower()
    if declared == "{" and tokens[-1] == "}" and (values := _values(tokens[3:-1])):
        return Attribute(name, "nominal", values[0], frozenset(values))
    if declared in ("numeric", "real", "integer"):
        return Attribute(name, "numeric", "0")
    if declared == "string":
        return Attribute(name, "nominal", "?")
    if declared == "date":
        java_format = " ".join(_values(tokens[3:]))
        pattern = re.sub("|".join(JAVA_DATES), lambda match: JAVA_DATES[match[0]], java_format)
        is_iso = java_format.startswith("yyyy-MM-dd")
        return Attribute(name, "date", "?", date_format="" if is_iso else pattern)
    raise RulegenError(
        f"{where}: the type of {quoted(name)} must be numeric, string, date or a list in {{ }}. "
        "Put a name with spaces in quotes."
    )


def _row(tokens: list[str], attributes: list[Attribute], where: str) -> list[str]:
    """Return the cells of a dense or a sparse row, checked against their attributes."""
    sparse = tokens[0] == "{"
    if "{" in tokens[1:]:
        raise RulegenError(f"{where}: a row's weight goes last, as in {{2}}. Correct the line.")
    cells = _values(tokens[1:-1] if sparse else tokens)
    if sparse:
        given = dict(zip(cells[::2], cells[1::2]))
        well_formed = tokens[-1] == "}" and 2 * len(given) == len(cells)
        cells = [given.pop(str(j), attribute.default) for j, attribute in enumerate(attributes)]
        if given or not well_formed:
            raise RulegenError(
                f"{where}: a sparse row is {{INDEX VALUE, ...}} with distinct indexes from 0 to "
                f"{len(attributes) - 1}. Correct the line."
            )
    if len(cells) != len(attributes):
        return cells  # the grid reports a ragged row
    return [_cell(cell, attribute, where) for cell, attribute in zip(cells, attributes)]


def _cell(cell: str, attribute: Attribute, where: str) -> str:
    if cell == "?":
        return cell
    if attribute.values and cell not in attribute.values:
        raise RulegenError(
            f"{where}: {quoted(cell)} is not a declared value of {quoted(attribute.name)}. "
            "Correct it, or add it to the @attribute line."
        )
    if not attribute.date_format:
        return cell
    try:
        moment = datetime.strptime(cell, attribute.date_format)
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    except (ValueError, re.error):
        raise RulegenError(
            f"{where}: {quoted(cell)} does not fit the date format of {quoted(attribute.name)}. "
            "Write dates as yyyy-MM-dd."
        ) from None
