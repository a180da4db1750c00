"""Values and conditions in words, for listings and comments."""

import re
from collections.abc import Sequence

from rulegen.model.columns import Label, show
from rulegen.model.conditions import Condition

# Text that would read as part of the rule around it.
MISLEADING = re.compile(r'[,"≤≠]|^\(|^missing$|^$|^ | $| (and|or|[=<>]) ')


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
    text = printable(show(value))
    return '"' + text.replace('"', '""') + '"' if MISLEADING.search(text) else text


def phrase(test: Condition, space: str = " ") -> str:
    """`space` stands for the spaces inside the name and the values."""
    name, *values = (word(text).replace(" ", space) for text in (test.column, *test.values))
    if test.above is not None and test.up_to is not None:
        text = f"{show(test.above)} < {name} ≤ {show(test.up_to)}"
    elif test.above is not None:
        text = f"{name} > {show(test.above)}"
    elif test.up_to is not None:
        text = f"{name} ≤ {show(test.up_to)}"
    elif len(test.values) == 1:
        text = f"{name} {'=' if test.only else '≠'} {values[0]}"
    elif test.values:
        text = f"{name} {'in' if test.only else 'not in'} ({', '.join(values)})"
    elif test.only:
        return f"{name} is {'missing' if test.missing else 'nothing'}"
    else:
        text = f"{name} is present"
    return f"{text} or missing" if test.missing else text


def phrases(when: Sequence[Condition], space: str = " ") -> list[str]:
    """Each condition, bracketed where its "or" would be unclear beside an "and"."""
    found = [phrase(test, space) for test in when]
    return [f"({p})" if len(found) > 1 and p.endswith(" or missing") else p for p in found]


def sentence(when: Sequence[Condition]) -> str:
    return " and ".join(phrases(when)) or "otherwise"


def percent(share: float | None) -> str:
    """Rounding never turns "nearly all" into all, or "a few" into none."""
    if share is None:
        return "–"
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{min(share, 0.999) if share < 1 else share:.1%}"


def amount(number: float | None, digits: int = 4) -> str:
    """To these significant digits, or to the unit where that is more."""
    if number is None:
        return "–"
    return (
        f"{number:,.0f}"
        if 10**digits <= abs(number) < 1e18
        else show(float(f"{number:.{digits}g}"))
    )


def target(name: str, by_default: bool) -> str:
    return f"{word(name)} (the last column, by default)" if by_default else word(name)


def first_few(texts: Sequence[str], most: int) -> str:
    return ", ".join([*texts[:most], "…"] if len(texts) > most else texts)
