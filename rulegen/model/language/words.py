"""Values and conditions in words, for listings and comments."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate

from rulegen.model.columns.column import Column, Label, show
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import View
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.predicate import (
    NEVER,
    And,
    Comparison,
    IsMissing,
    Membership,
    Or,
    Predicate,
)

NEW = "any new value"
FLAG_VALUES = ("0", "1")  # what a numeric column has seen, if it held nothing else
# Text that would read as part of the rule around it.
MISLEADING = re.compile(
    rf'[,"≤≥≠→]|->|^[(\']|^missing$|^{NEW}$|^$|^ | $|(^| )(and|or|to)( |$)| [=<>] '
)
SIGNS = {">": ">", ">=": "≥", "<=": "≤", "<": "<", "=": "="}
PLAIN_NAME = re.compile(r"[^\W\d]\w*( \w+)*")
KEYWORD = re.compile(r"(?i)\b(and|or|not|in|is|from|to|does|contains|starts|ends|equals|exactly)\b")
ISOLATE, END_ISOLATE = "\u2068", "\u2069"
_isolating = ContextVar("isolating", default=False)


@contextmanager
def isolating() -> Iterator[None]:
    """Isolate right-to-left text, for output that Unicode's bidirectional algorithm lays out.

    In a browser, such a name would draw the signs and numbers beside it into its direction.
    """
    token = _isolating.set(True)
    try:
        yield
    finally:
        _isolating.reset(token)


def isolated(text: str) -> str:
    if text.isascii() or not _isolating.get():
        return text
    if any(unicodedata.bidirectional(c) in ("R", "AL", "AN") for c in text):
        return ISOLATE + text + END_ISOLATE
    return text


def printable(text: str) -> str:
    """Return one line, in which control and invisible characters show as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def comment(text: str) -> str:
    """Make text safe for a line comment of SQL or C.

    Both can join lines at a backslash, Spark expands ${...}, and drivers take % for a parameter.
    """
    text = printable(text).replace("\\", "∖").replace("${", "$ {").replace("??/", "?? /")
    return re.sub(" ?%", " percent", text)


def bracket_depths(text: str) -> list[int]:
    """Return 0, and then how many brackets are open after each bracket of the text."""
    return [0, *accumulate(1 if bracket == "(" else -1 for bracket in re.findall("[()]", text))]


def word(value: Label) -> str:
    """Write a value, in quotes where `ConditionParser` would otherwise misread it."""
    text = show(value)
    if "\\" in text and (re.search(r"\\[\\nrtxuU]", text) or not text.isprintable()):
        text = text.replace("\\", "\\\\")  # it would read as an escape
    text = printable(text)
    depths = bracket_depths(text)
    unclear = min(depths) < 0 or depths[-1] or MISLEADING.search(text)
    return isolated('"' + text.replace('"', '""') + '"' if unclear else text)


def operand(name: str) -> str:
    """Write a column's name for an expression, where a bare sign would read as arithmetic."""
    if (PLAIN_NAME.fullmatch(name) and not KEYWORD.search(name)) or word(name)[0] == '"':
        return word(name)
    return '"' + word(name) + '"'


def expression(formula: Formula, negated: bool = False) -> str:
    """Write a formula as `FormulaParser` reads it. This names a derived value by default."""

    def leaf(value: str | float, view: View) -> str:
        return operand(value) if isinstance(value, str) and view != "piece" else word(value)

    token = _isolating.set(False)
    try:
        return formula.spell(leaf, lambda f: f.operator.negated if negated else f.operator.written)
    finally:
        _isolating.reset(token)


def name_of(column: Column) -> str:
    return isolated(column.name) if column.formula else word(column.name)


def definition(column: Column) -> str:
    """Return `name = expression` for a derived value that was given a name, and else ""."""
    text = column.formula and expression(column.formula)
    return f"{name_of(column)} = {isolated(text)}" if text and text != column.name else ""


def phrase(test: Condition, columns: Mapping[str, Column], space: str = " ") -> str:
    """Write a condition in words. `space` stands for the spaces inside the name and the values."""
    column = columns[test.column]
    name = name_of(column).replace(" ", space)
    is_text_test = column.kind == "boolean" and not definition(column)
    if column.formula and is_text_test and test.passes(True) != test.passes(False):
        return isolated(expression(column.formula, test.passes(False))).replace(" ", space)

    def spelt(predicate: Predicate) -> str:
        match predicate:
            case Or((present, IsMissing())):
                return f"{spelt(present)} or missing"
            case And((Comparison(_, sign, low), Comparison(_, high_sign, high))):
                if column.is_whole and math.floor(test.above) + 1 == math.floor(test.up_to):
                    return f"{name} = {math.floor(test.up_to)}"
                low_sign = "<" if sign == ">" else "≤"
                return f"{show(low)} {low_sign} {name} {SIGNS[high_sign]} {show(high)}"
            case Comparison() if (value := flag_value(predicate, column)) is not None:
                return f"{name} = {value}"
            case Comparison(_, sign, bound):
                return f"{name} {SIGNS[sign]} {show(bound)}"
            case Membership():
                return f"{name} {_among(predicate, column, space)}"
            case IsMissing(_, negated):
                return f"{name} is {'present' if negated else 'missing'}"
        return f"{name} is {'nothing' if predicate == NEVER else 'present or missing'}"

    return spelt(test.predicate)


def is_flag(column: Column) -> bool:
    """Check whether a numeric column held only 0 and 1 in training."""
    return column.kind == "numeric" and bool(column.seen and column.seen.values == FLAG_VALUES)


def flag_value(test: Comparison, column: Column) -> int | None:
    """Return the one value of a flag that passes a cut at 0, or None for any other test."""
    return {"<=": 0, ">": 1}.get(test.sign) if is_flag(column) and test.bound == 0 else None


def _among(test: Membership, column: Column, space: str) -> str:
    def shown(value: Label) -> str:
        return word(value).replace(" ", space)

    values = column.arranged(test.values)
    if len(values) == 1:
        return f"{'≠' if test.negated else '='} {shown(values[0])}"
    if test.negated:
        return f"not in ({', '.join(map(shown, values))})"
    if len(values) > 2 and values[0] in column.order:
        start = column.order.index(values[0])
        if list(column.order[start : start + len(values)]) == values:
            return f"from {shown(values[0])} to {shown(values[-1])}"
    seen = column.seen.values if column.seen and not column.formula else ()
    if seen and is_long(Condition.of(test), seen):
        others = column.arranged(sorted(set(seen) - set(values)))
        return f"not in ({', '.join([*map(shown, others), NEW])})"
    return f"in ({', '.join(map(shown, values))})"


def is_long(test: Condition, seen: Collection[str]) -> bool:
    """Whether a set reads better as the few values that it lacks."""
    named = len(test.values)
    return test.only and named > 2 * (len(seen) - named) + 4 and set(test.values) <= set(seen)


def phrases(
    when: Sequence[Condition], columns: Mapping[str, Column], space: str = " "
) -> list[str]:
    """Write each condition, in brackets where its "or" would be unclear beside an "and"."""
    return _bracketed([phrase(test, columns, space) for test in when])


def _bracketed(texts: list[str]) -> list[str]:
    return [f"({text})" if texts[1:] and text.endswith(" or missing") else text for text in texts]


def sentence(when: Sequence[Condition], columns: Mapping[str, Column]) -> str:
    return sentences([when], columns)[0]


def sentences(whens: Sequence[Sequence[Condition]], columns: Mapping[str, Column]) -> list[str]:
    """Write each conjunction. A condition that many share, as in a tree, is worded only once."""
    distinct = {test for when in whens for test in when}
    texts = {test: phrase(test, columns) for test in distinct}
    return [
        " and ".join(_bracketed([texts[test] for test in when])) or "otherwise" for when in whens
    ]


def percent(share: float | None) -> str:
    """Write a share. Rounding never turns "nearly all" into all, or "a few" into none."""
    if share is None:
        return "–"
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{min(share, 0.999) if share < 1 else share:z.1%}"


def telling_share(shares: Mapping[str, float]) -> str:
    """Write the share of the second of two classes, such as yes, or of the commonest of more."""
    label = list(shares)[1] if len(shares) == 2 else max(shares, key=shares.__getitem__)
    return share_of(shares[label], label)


def share_of(share: float | None, label: Label) -> str:
    """Write a class's share, adding "in class" if its label would read as a second number."""
    link = " in class" if re.match(r"[-+.]?\d", show(label)) else ""
    return f"{percent(share)}{link} {word(label)}"


def rows_where(target: str, label: Label) -> str:
    """Name the rows of one class, in words that suit any label, such as 1 or "bad"."""
    if show(label).casefold() == target.casefold():
        return f"rows marked {word(label)}"
    return f"rows where {word(target)} is {word(label)}"


def between(interval: tuple[float, float]) -> str:
    """Write a range of shares, with a decimal where they are small or close."""
    low, high = (100 * end for end in interval)
    digits = int(high < 10 or high - low < 3)
    return f"{low:.{digits}f}–{high:.{digits}f}%"


def amount(number: float | None, digits: int = 4) -> str:
    """Round a number to these significant digits, or to the unit where that keeps more."""
    if number is None:
        return "–"
    if 10**digits <= abs(number) < 1e18:
        return f"{number:,.0f}"
    return grouped(float(f"{number:.{digits}g}"))


def grouped(number: float) -> str:
    """Write all the digits, with a comma between the thousands."""
    return f"{number:,}".removesuffix(".0") if abs(number) >= 1000 else show(number)


def target(name: str, by_default: bool) -> str:
    return f"{word(name)} (the last column, by default)" if by_default else word(name)


def first_few(texts: Sequence[str], most: int) -> str:
    return ", ".join([*texts[:most], "…"] if len(texts) > most else texts)


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell, or turning it to a date."""
    # One that is set to split at semicolons would find a new cell in the middle of the text.
    text = re.sub(r';(?=[\s"]*[=+\-@])', ";'", text)
    return f"'{text}" if re.match(r"\s*[=+\-@＝＋－＠]|0\d+$|\d+([-/]\d+)+$", text) else text
