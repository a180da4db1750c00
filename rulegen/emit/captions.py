"""What listings and comments say about a rule set and its rules."""

from collections.abc import Iterable

from rulegen.emit.wording import wording
from rulegen.errors import plural
from rulegen.model.analysis.directions import reversals
from rulegen.model.history.events import SplitChosen
from rulegen.model.language import words
from rulegen.model.language.words import percent, printable, word
from rulegen.model.outcomes.base import Sample, Statistics
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask
from rulegen.rulefile.options import write_options


def size(rule_set: RuleSet) -> str:
    count = sum(not rule.is_fallback for rule in rule_set.rules)
    if isinstance(rule_set.task, AlertTask):
        return plural(count, "alert rule")
    if rule_set.body.ordered:
        return f"{plural(count, 'ordered rule')} and a default"
    return plural(count, "rule")


def summary(rule_set: RuleSet, in_code: bool = False) -> str:
    outcome = rule_set.outcome
    by_default = rule_set.recipe.target_by_default and not in_code
    start = f"{size(rule_set)} for {words.target(outcome.target, by_default)}"
    if not (rule_set.whole and (answered := rule_set.answered)):
        return f"{start}, with {'some ' if rule_set.whole else ''}figures unknown until recounted"
    rows = plural(rule_set.whole.rows, f"{counted_on(rule_set)} row")
    return f"{start}, {wording(outcome).describe_fit(answered)} on {rows}"


def holdout(unseen: Sample) -> str:
    fit = wording(unseen.outcome).describe_fit(unseen.answered)
    return f"Holdout: {fit} on {plural(unseen.whole.rows, 'unseen row')}."


def guarantees(rule_set: RuleSet) -> list[str]:
    return definitions(rule_set) + edits(rule_set) + constraints(rule_set)


def definitions(rule_set: RuleSet) -> list[str]:
    return [f"{text}." for text in map(words.definition, rule_set.used) if text]


def edits(rule_set: RuleSet) -> list[str]:
    """Those that concern more than one rule's own line."""
    found = []
    if rule_set.history.edited_by_hand:
        found.append("A person edited this file by hand.")
    for node in rule_set.tree.nodes if rule_set.tree else ():
        where = (
            f"where {words.sentence(node.when, rule_set.column)}" if node.when else "at the root"
        )
        if rule_set.history.find(SplitChosen, node.id) and node.children:
            found.append(f"A person chose the split on {word(node.column)} {where}.")
        elif rule_set.history.find(SplitChosen, node.id):
            found.append(f"A person merged rules into {node.rule.id}.")
    if rule_set.tree and (added := rule_set.tree.added):
        how = (
            "for a person's edits"
            if any(rule_set.history.upholds_edit(rule) for rule in added)
            else "by a person"
        )
        found.append(f"Added {how}, and tried first: {', '.join(rule.id for rule in added)}.")
    return found


def constraints(rule_set: RuleSet) -> list[str]:
    """What the owner stated, a sentence each."""
    outcome, stated = rule_set.outcome, rule_set.constraints
    what = "rate" if outcome.classes or outcome.exposure else "answer"
    found = [
        f"{word(column.name)} is ordered: {' < '.join(map(word, column.order))}."
        for column in rule_set.columns
        if column.order and not column.formula
    ]
    if rule_set.unknown is not None:
        found.append(_unknown_values(rule_set, word(rule_set.unknown)))
    if broken := reversals(rule_set):
        return found + broken
    for name, sign in stated.directions.items():
        never = f"the {what} never {'falls' if sign > 0 else 'rises'}"
        if isinstance(rule_set.task, AlertTask):
            never = f"a row never {'loses' if sign > 0 else 'gains'} an alert"
        found.append(f"As {word(name)} rises, {never}.")
    if stated.first is not None:
        found.append(f"{word(stated.first)} is tested first.")
    return found


def _unknown_values(rule_set: RuleSet, answer: str) -> str:
    unless = ", unless an added rule takes the row first" * bool(rule_set.body.added)
    if not rule_set.body.ends_in_default:
        return (
            f"A row that fits no rule gets {answer}. One with a new value or an unexpected blank"
            " that still fits a rule gets that rule's answer."
        )
    guards = (rule for rule in rule_set.rules if rule.role is Role.GUARD)
    if not (names := [word(test.column) for rule in guards for test in rule.when]):
        return f"No rule gives {answer} for unknown values, as no learned rule tests such a column."
    return f"A new value or an unexpected blank in {', '.join(names)} gets {answer}{unless}."


def counted_on(rule_set: RuleSet) -> str:
    return "recounted" if rule_set.counts.recounted else "training"


def options(rule_set: RuleSet) -> str:
    def flags(key: str, value: object) -> Iterable[str]:
        flag = "--" + printable(key).replace("_", "-")
        if value is True and key != "positive":
            return [flag]
        return (f"{flag} {word(str(v))}" for v in (value if isinstance(value, list) else [value]))

    return " ".join(flag for item in write_options(rule_set).items() for flag in flags(*item))


def title(rule: Rule) -> str:
    return f"{rule.id} {words.isolated(printable(rule.name))}".rstrip()


def reason(rule: Rule, rule_set: RuleSet) -> str:
    return printable(rule.name) or words.sentence(rule.when, rule_set.column)


def notes(rule: Rule, rule_set: RuleSet) -> list[str]:
    edited = (
        [f"Edited: {printable(rule_set.history.edited(rule))}"]
        if rule_set.history.edited(rule)
        else []
    )
    lines = (words.isolated(printable(line)) for line in rule.note.splitlines())
    return edited + [f"Note: {line}".rstrip() for line in lines]


def remarks(rule: Rule, rule_set: RuleSet) -> list[str]:
    """What a reviewer wrote, a line each."""
    name = [f"Name: {printable(rule.name)}".rstrip()] if rule.name else []
    return name + notes(rule, rule_set)


def record(rule: Rule, rule_set: RuleSet) -> str:
    figures = rule_set.figures(rule)
    return wording(rule_set).describe(figures) if figures else "figures unknown"


def rows(evidence: Statistics | None) -> str:
    return plural(evidence.rows, "row") if evidence else "? rows"


def caption(rule: Rule, rule_set: RuleSet) -> str:
    """The comment over a rule in code."""
    start = f"{rule.id} gives {word(rule.then)}"
    if rule.is_fallback and not rule_set.body.ordered:
        return f"{start}: fallback for a new value or an unexpected blank"
    if not (figures := rule_set.figures(rule)):
        return start
    start += f": {plural(figures['rows'], 'row')} ({percent(figures['coverage'])})"
    return f"{start}, {record(rule, rule_set)}" if figures["rows"] else start
