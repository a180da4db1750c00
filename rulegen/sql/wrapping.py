"""Break long SQL into lines, at the places where a person would."""

import re

from rulegen.sql.syntax import Dialect

WIDTH = 100
INDENT = "  "
# The spaces at which to break, from the loosest joint to the tightest.
JOINTS = (r" (?=(WHEN|ELSE) )", r" (?=OR )", r" (?=AND )", r" (?=THEN )")
SHORT_GROUP = 24  # characters in brackets that are not worth lines of their own


def wrapped(sql: str, indent: str, dialect: Dialect) -> str:
    """Return the SQL, indented and within WIDTH. A name or a literal is never broken."""
    return "\n".join(_lines(sql, _without_quoted(sql, dialect), indent))


def unbracketed(sql: str, dialect: Dialect) -> str:
    """Drop the brackets around a whole CASE."""
    is_whole = _groups(_without_quoted(sql, dialect)) == [(1, len(sql) - 1)]
    return sql[1:-1] if is_whole and sql.startswith("(CASE ") else sql


def _without_quoted(sql: str, dialect: Dialect) -> str:
    """Blank out each string and quoted name, and keep every position."""
    opening, closing = map(re.escape, dialect.quotes)
    string = r"'(?:[^'\\]|\\.)*'" if "\\" in dialect.string("'") else "'[^']*'"
    name = f"{opening}(?:[^{closing}]|{closing}{closing})*{closing}"
    return re.sub(f"(?s){string}|{name}", lambda match: "_" * len(match[0]), sql)


def _groups(code: str) -> list[tuple[int, int]]:
    """Return where the inside of each outermost pair of brackets, or CASE, starts and ends."""
    groups, starts = [], []
    for token in re.finditer(r"[()]|\b(CASE|END)\b", code):
        if token[0] in ("(", "CASE"):
            starts.append(token.end())
        elif starts:
            start = starts.pop()
            if not starts:
                groups.append((start, token.start()))
    return groups


def _lines(sql: str, code: str, indent: str) -> list[str]:
    """Return the lines of some SQL. `code` is the same with its quoted parts blanked out."""
    if len(indent + sql) <= WIDTH:
        return [indent + sql]

    def part(start: int, end: int, margin: str) -> list[str]:
        start += code.startswith(" ", start)
        end -= code.endswith(" ", 0, end)
        return _lines(sql[start:end], code[start:end], margin)

    def broken_at(spaces: list[int], margin: str) -> list[str]:
        lines = part(0, spaces[0], indent)
        for start, end in zip(spaces, [*spaces[1:], len(sql)]):
            lines += part(start, end, margin)
        return lines

    groups, outline = _groups(code), code
    for start, end in groups:
        outline = outline[:start] + "_" * (end - start) + outline[end:]
    for joint in JOINTS:
        if spaces := _places(joint, outline):
            is_arm = joint != JOINTS[0] and code.startswith("WHEN ")
            return broken_at(spaces, indent + INDENT if is_arm else indent)
    if spaces := _places("(?<=,) ", outline):
        return broken_at(_filling(spaces, len(sql), WIDTH - len(indent)), indent)
    start, end = max(groups, key=lambda group: group[1] - group[0], default=(0, 0))
    if end - start > SHORT_GROUP:
        inside = part(start, end, indent + INDENT)
        return [*part(0, start, indent), *inside, *part(end, len(sql), indent)]
    if spaces := _places(" ", outline):
        margin = indent + INDENT
        return broken_at(_filling(spaces, len(sql), WIDTH - len(margin)), margin)
    return [indent + sql]


def _places(pattern: str, code: str) -> list[int]:
    return [match.start() for match in re.finditer(pattern, code)]


def _filling(spaces: list[int], length: int, room: int) -> list[int]:
    """Choose the spaces at which to break so that each line is as full as it can be."""
    chosen, line_start = [], 0
    for space, word_end in zip(spaces, [*spaces[1:], length]):
        if word_end - line_start > room:
            chosen.append(space)
            line_start = space + 1
    return chosen
