"""What listings and comments say about a rule set and its rules."""

from collections.abc import Iterable

from rulegen.errors import plural
from rulegen.model import words
from rulegen.model.directions import reversals
from rulegen.model.rules import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.words import percent, printable, word


def summary(rule_set: RuleSet, in_code: bool = False) -> str:
    count, outcome = len(rule_set.rules), rule_set.outcome
    size = plural(count, "rule")
    if rule_set.body.ordered:
        size = f"{plural(count, 'ordered rule')} and a default"
    by_default = rule_set.provenance.target_by_default and not in_code
    start = f"{size} for {words.target(outcome.target, by_default)}"
    if not (rule_set.whole and (answered := rule_set.body.answered)):
        return f"{start}, with figures unknown until recounted"
    rows = plural(rule_set.whole.rows, f"{counted_on(rule_set)} row")
    return f"{start}, {outcome.describe_fit(answered)} on {rows}"


def guarantees(rule_set: RuleSet) -> list[str]:
    """What the owner stated, a sentence each."""
    outcome, constraints = rule_set.outcome, rule_set.constraints
    what = "rate" if outcome.classes or outcome.exposure else "answer"
    found = [
        f"{word(column.name)} is ordered: {' < '.join(map(word, column.order))}."
        for column in rule_set.columns
        if column.order
    ]
    if broken := list(reversals(rule_set)):
        return found + broken
    for name, sign in constraints.directions.items():
        found.append(f"As {word(name)} rises, the {what} never {'falls' if sign > 0 else 'rises'}.")
    if constraints.first is not None:
        found.append(f"{word(constraints.first)} is tested first.")
    return found


def counted_on(rule_set: RuleSet) -> str:
    return "recounted" if rule_set.provenance.recounted else "training"


def options(rule_set: RuleSet) -> str:
    def flags(key: str, value: object) -> Iterable[str]:
        flag = "--" + printable(key).replace("_", "-")
        if value is True and key != "positive":
            return [flag]
        return (f"{flag} {word(str(v))}" for v in (value if isinstance(value, list) else [value]))

    given = rule_set.provenance.options.items()
    return " ".join(flag for item in given for flag in flags(*item)) or "none"


def title(rule: Rule) -> str:
    return f"{rule.id} {printable(rule.name)}".rstrip()


def notes(rule: Rule) -> list[str]:
    return [f"Note: {printable(line)}".rstrip() for line in rule.note.splitlines()]


def remarks(rule: Rule) -> list[str]:
    """What a reviewer wrote, a line each."""
    name = [f"Name: {printable(rule.name)}".rstrip()] if rule.name else []
    return name + notes(rule)


def record(rule: Rule, rule_set: RuleSet) -> str:
    return rule_set.outcome.describe(rule_set.figures(rule))


def caption(rule: Rule, rule_set: RuleSet) -> str:
    """The comment over a rule in code."""
    start = f"{rule.id} gives {word(rule.then)}"
    if rule.is_fallback and not rule_set.body.ordered:
        return f"{start}: fallback for a new value or an unexpected blank"
    if not (figures := rule_set.figures(rule)):
        return start
    start += f": {plural(figures['rows'], 'row')} ({percent(figures['coverage'])})"
    return f"{start}, {record(rule, rule_set)}" if figures["rows"] else start
