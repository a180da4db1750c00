"""Values and conditions in words, for listings and comments."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import accumulate

from rulegen.model.columns.column import Column, Label, show
from rulegen.model.columns.formulas import Formula
from rulegen.model.columns.operators import View
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import comparisons

NEW = "any new value"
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
    """For output that is laid out by Unicode's bidirectional algorithm, as in a browser.

    There a right-to-left name would draw the signs and numbers beside it into its own direction.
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
    """One line, in which control and invisible characters show as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def comment(text: str) -> str:
    """Safe in a line comment of SQL or C.

    Both can join lines at a backslash, Spark expands ${...}, and drivers take % for a parameter.
    """
    text = printable(text).replace("\\", "∖").replace("${", "$ {").replace("??/", "?? /")
    return re.sub(" ?%", " percent", text)


def word(value: Label) -> str:
    """So that `revise.parser` reads it back."""
    text = show(value)
    if "\\" in text and (re.search(r"\\[\\nrtxuU]", text) or not text.isprintable()):
        text = text.replace("\\", "\\\\")  # it would read as an escape
    text = printable(text)
    depths = (
        list(accumulate((c == "(") - (c == ")") for c in text))
        if "(" in text or ")" in text
        else [0]
    )
    unclear = min(depths) < 0 or depths[-1] or MISLEADING.search(text)
    return isolated('"' + text.replace('"', '""') + '"' if unclear else text)


def operand(name: str) -> str:
    """A column inside an expression, where a sign in its name would be arithmetic."""
    if (PLAIN_NAME.fullmatch(name) and not KEYWORD.search(name)) or word(name)[0] == '"':
        return word(name)
    return '"' + word(name) + '"'


def expression(formula: Formula, negated: bool = False) -> str:
    """So that `notation` reads it back. Without a name of its own, a derived value has this."""

    def leaf(own: str | float, view: View) -> str:
        return operand(own) if isinstance(own, str) and view != "piece" else word(own)

    token = _isolating.set(False)
    try:
        return formula.spelt(leaf, lambda f: f.operator.negated if negated else f.operator.written)
    finally:
        _isolating.reset(token)


def name_of(column: Column) -> str:
    return isolated(column.name) if column.formula else word(column.name)


def definition(column: Column) -> str:
    """Of a derived value that has a name of its own."""
    text = column.formula and expression(column.formula)
    return f"{name_of(column)} = {isolated(text)}" if text and text != column.name else ""


def _bounds(test: Condition, column: Column) -> list[tuple[str, str]]:
    found = comparisons(test.above, test.up_to)
    if column.is_whole and len(found) == 2 and math.floor(test.above) + 1 == math.floor(test.up_to):
        found = [("=", math.floor(test.up_to))]
    return [(SIGNS[sign], show(bound)) for sign, bound in found]


def phrase(test: Condition, columns: Mapping[str, Column], space: str = " ") -> str:
    """`space` stands for the spaces inside the name and the values."""

    def shown(value: Label) -> str:
        return word(value).replace(" ", space)

    column = columns[test.column]
    name, bounds = name_of(column).replace(" ", space), _bounds(test, column)
    is_test = column.formula and column.kind == "boolean" and not definition(column)
    if column.formula and is_test and test.passes(True) != test.passes(False):
        return isolated(expression(column.formula, test.passes(False))).replace(" ", space)
    if len(bounds) == 2:
        (sign, low), high = bounds
        text = f"{low} {'<' if sign == '>' else '≤'} {name} {' '.join(high)}"
    elif bounds:
        text = f"{name} {' '.join(bounds[0])}"
    elif test.values:
        text = f"{name} {_among(test, column, shown)}"
    elif test.only:
        return f"{name} is {'missing' if test.missing else 'nothing'}"
    else:
        text = f"{name} is present"
    return f"{text} or missing" if test.missing else text


def _among(test: Condition, column: Column, shown: Callable[[Label], str]) -> str:
    values = column.arranged(test.values)
    if len(values) == 1:
        return f"{'=' if test.only else '≠'} {shown(values[0])}"
    if not test.only:
        return f"not in ({', '.join(map(shown, values))})"
    if len(values) > 2 and values[0] in column.order:
        start = column.order.index(values[0])
        if list(column.order[start : start + len(values)]) == values:
            return f"from {shown(values[0])} to {shown(values[-1])}"
    if column.seen and not column.formula and is_long(test, column.seen.values):
        others = column.arranged(sorted(set(column.seen.values) - set(values)))
        return f"not in ({', '.join([*map(shown, others), NEW])})"
    return f"in ({', '.join(map(shown, values))})"


def is_long(test: Condition, seen: Collection[str]) -> bool:
    """Whether a set reads better as the few values that it lacks."""
    named = len(test.values)
    return test.only and named > 2 * (len(seen) - named) + 4 and set(test.values) <= set(seen)


def phrases(
    when: Sequence[Condition], columns: Mapping[str, Column], space: str = " "
) -> list[str]:
    """Each condition, bracketed where its "or" would be unclear beside an "and"."""
    found = [phrase(test, columns, space) for test in when]
    return [f"({p})" if len(found) > 1 and p.endswith(" or missing") else p for p in found]


def sentence(when: Sequence[Condition], columns: Mapping[str, Column]) -> str:
    return " and ".join(phrases(when, columns)) or "otherwise"


def percent(share: float | None) -> str:
    """Rounding never turns "nearly all" into all, or "a few" into none."""
    if share is None:
        return "–"
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def telling_share(shares: Mapping[str, float]) -> str:
    """Of two classes the second, such as yes or 1. Of more, the commonest."""
    label = list(shares)[1] if len(shares) == 2 else max(shares, key=shares.__getitem__)
    return f"{percent(shares[label])} {word(label)}"


def between(interval: tuple[float, float]) -> str:
    """Of two shares. Where they are small or close, with a decimal."""
    low, high = (100 * end for end in interval)
    digits = int(high < 10 or high - low < 3)
    return f"{low:.{digits}f}–{high:.{digits}f}%"


def amount(number: float | None, digits: int = 4) -> str:
    """To these significant digits, or to the unit where that is more."""
    if number is None:
        return "–"
    return (
        f"{number:,.0f}"
        if 10**digits <= abs(number) < 1e18
        else show(float(f"{number:.{digits}g}"))
    )


def grouped(number: float) -> str:
    """All its digits, with thousands apart as `amount` has them."""
    return f"{number:,}".removesuffix(".0") if abs(number) >= 10_000 else show(number)


def target(name: str, by_default: bool) -> str:
    return f"{word(name)} (the last column, by default)" if by_default else word(name)


def first_few(texts: Sequence[str], most: int) -> str:
    return ", ".join([*texts[:most], "…"] if len(texts) > most else texts)


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell, or turning it to a date."""
    # One that is set to split at semicolons would find a new cell in the middle of the text.
    text = re.sub(r';(?=[\s"]*[=+\-@])', ";'", text)
    return f"'{text}" if re.match(r"\s*[=+\-@＝＋－＠]|0\d+$|\d+([-/]\d+)+$", text) else text
