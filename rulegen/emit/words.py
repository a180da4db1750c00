"""Rules in words, for listings and comments."""

import re
from collections.abc import Iterable, Sequence

from rulegen.errors import plural
from rulegen.model.columns import Label, show
from rulegen.model.conditions import Condition
from rulegen.model.rules import Counts, Rule, RuleSet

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


def phrase(test: Condition) -> str:
    name = word(test.column)
    if test.above is not None and test.up_to is not None:
        text = f"{show(test.above)} < {name} ≤ {show(test.up_to)}"
    elif test.above is not None:
        text = f"{name} > {show(test.above)}"
    elif test.up_to is not None:
        text = f"{name} ≤ {show(test.up_to)}"
    elif len(test.values) == 1:
        text = f"{name} {'=' if test.only else '≠'} {word(test.values[0])}"
    elif test.values:
        text = f"{name} {'in' if test.only else 'not in'} ({', '.join(map(word, test.values))})"
    elif test.only:
        return f"{name} is {'missing' if test.missing else 'nothing'}"
    else:
        text = f"{name} is present"
    return f"{text} or missing" if test.missing else text


def phrases(when: Sequence[Condition]) -> list[str]:
    """Each condition, bracketed where its "or" would be unclear beside an "and"."""
    found = [phrase(test) for test in when]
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


def target(rule_set: RuleSet) -> str:
    return word(rule_set.target) + " (the last column, by default)" * rule_set.target_by_default


def size(rule_set: RuleSet) -> str:
    count = len(rule_set.rules)
    return (
        plural(count, "ordered rule") + " and a default"
        if rule_set.ordered
        else plural(count, "rule")
    )


def summary(rule_set: RuleSet) -> str:
    start = f"{size(rule_set)} for {target(rule_set)}"
    if rule_set.totals is None:
        return f"{start}, with figures unknown until recounted"
    counted = plural(sum(rule_set.totals), f"{counted_on(rule_set)} row")
    return f"{start}, {percent(rule_set.accuracy)} right on {counted}"


def counted_on(rule_set: RuleSet) -> str:
    return "recounted" if rule_set.recounted else "training"


def options(rule_set: RuleSet) -> str:
    def flags(key: str, value: object) -> Iterable[str]:
        flag = "--" + printable(key).replace("_", "-")
        if value is True and key != "positive":
            return [flag]
        return (f"{flag} {word(str(v))}" for v in (value if isinstance(value, list) else [value]))

    return " ".join(flag for item in rule_set.options.items() for flag in flags(*item)) or "none"


def rows(counts: Counts) -> str:
    return plural(sum(counts), "row")


def title(rule: Rule) -> str:
    return f"{rule.id} {printable(rule.name)}".rstrip()


def notes(rule: Rule) -> list[str]:
    return [f"Note: {printable(line)}".rstrip() for line in rule.note.splitlines()]


def remarks(rule: Rule) -> list[str]:
    """What a reviewer wrote, a line each."""
    return [f"Name: {printable(rule.name)}".rstrip()] * bool(rule.name) + notes(rule)


def record(rule: Rule, rule_set: RuleSet) -> str:
    shares = rule_set.shares(rule)
    if rule_set.positive is not None:
        return f"{percent(shares['rate'])} {word(rule_set.positive)}"
    return f"{percent(shares['confidence'])} right"


def caption(rule: Rule, rule_set: RuleSet) -> str:
    """The comment over a rule in code."""
    figures = rule_set.figures(rule)
    if rule.is_fallback and not rule_set.ordered:
        return f"{rule.id}: fallback for a new value or an unexpected blank"
    if figures is None:
        return rule.id
    start = f"{rule.id}: {plural(figures.rows, 'row')} ({percent(figures.coverage)})"
    return f"{start}, {record(rule, rule_set)}" if figures.rows else start
