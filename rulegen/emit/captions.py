"""What listings and comments say about a rule set and its rules."""

from rulegen.emit.expected import headline
from rulegen.emit.wording import wording, wording_for
from rulegen.errors import plural
from rulegen.model.analysis.directions import reversals
from rulegen.model.history.events import SplitChosen
from rulegen.model.language import words
from rulegen.model.language.words import percent, printable, word
from rulegen.model.outcomes.base import Sample, Statistics
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import Task
from rulegen.rulefile.options import write_options


def size(rule_set: RuleSet) -> str:
    count = sum(not rule.is_fallback for rule in rule_set.rules)
    return wording(rule_set).describe_size(count, rule_set.body.ordered)


def summary(rule_set: RuleSet, in_code: bool = False) -> str:
    """Say in one line how many rules there are, what they predict, and how well."""
    outcome = rule_set.outcome
    by_default = rule_set.recipe.target_by_default and not in_code
    start = f"{size(rule_set)} for {words.target(outcome.target, by_default)}"
    if rule_set.expected:
        start += f": expect {headline(rule_set.expected)}"
    if not (rule_set.whole and (answered := rule_set.answered)):
        return f"{start}, with {'some ' if rule_set.whole else ''}figures unknown until recounted"
    counted = all_rows(rule_set.whole, f"{counted_on(rule_set)} row")
    start += ";" if rule_set.expected else ","
    return f"{start} {wording(rule_set).describe_fit(answered)} on {counted}"


def all_rows(statistics: Statistics, noun: str = "row") -> str:
    """Count all the rows, and then those with an outcome if some have none."""
    text = plural(statistics.volume, noun)
    return f"{text}, {statistics.rows:,} with an outcome" if statistics.unlabelled else text


def holdout(unseen: Sample, task: Task | None = None) -> str:
    fit = wording_for(unseen.outcome, task).describe_fit(unseen.answered)
    return f"Holdout: {fit} on {all_rows(unseen.whole, 'unseen row')}."


def definitions(rule_set: RuleSet) -> list[str]:
    """Define each derived column that the rules test."""
    return [f"{text}." for text in map(words.definition, rule_set.used) if text]


def edits(rule_set: RuleSet) -> list[str]:
    """Describe the edits that cannot be shown on a single rule's line."""
    history, lines = rule_set.history, []
    if history.edited_by_hand:
        lines.append("A person edited this file by hand.")
    for node in rule_set.body.nodes:
        if not history.find(SplitChosen, node.id):
            continue
        if node.children:
            path = words.sentence(node.when, rule_set.column)
            where = f"where {path}" if node.when else "at the root"
            lines.append(f"A person chose the split on {word(node.column)} {where}.")
        else:
            lines.append(f"A person merged rules into {node.rule.id}.")
    first = rule_set.tree.added if rule_set.tree else ()
    if added := [rule for rule in first if rule.role is not Role.GUARD]:
        how = "for a person's edits" if any(map(history.upholds_edit, added)) else "by a person"
        lines.append(f"Added {how}, and tried first: {', '.join(rule.id for rule in added)}.")
    return lines


def constraints(rule_set: RuleSet) -> list[str]:
    """Describe each constraint that the owner stated, or else where a direction is broken."""
    stated = rule_set.constraints
    lines = [
        f"{word(column.name)} is ordered: {' < '.join(map(word, column.order))}."
        for column in rule_set.columns
        if column.order and not column.formula
    ]
    if rule_set.unknown is not None:
        lines.append(_unknown_values(rule_set, word(rule_set.unknown)))
    if broken := reversals(rule_set):
        return lines + broken
    for name, sign in stated.directions.items():
        lines.append(f"As {word(name)} rises, {wording(rule_set).describe_direction(sign > 0)}.")
    if stated.first is not None:
        lines.append(f"{word(stated.first)} is tested first.")
    return lines


def _unknown_values(rule_set: RuleSet, answer: str) -> str:
    if not rule_set.body.ends_in_default:
        return (
            f"A row that fits no rule gets {answer}. One with a new value or an unexpected blank"
            " that still fits a rule gets that rule's answer."
        )
    guards = (rule for rule in rule_set.rules if rule.role is Role.GUARD)
    if not (names := [word(test.column) for rule in guards for test in rule.when]):
        return f"No rule gives {answer} for unknown values, as no learned rule tests such a column."
    unless = ", unless an added rule takes the row first" if rule_set.body.added else ""
    return f"A new value or an unexpected blank in {', '.join(names)} gets {answer}{unless}."


def counted_on(rule_set: RuleSet) -> str:
    return "recounted" if rule_set.counts.recounted else "training"


def options(rule_set: RuleSet) -> str:
    """Spell the learning options as flags in every interface, so that saved listings are alike."""
    parts = []
    for key, setting in write_options(rule_set).items():
        flag = "--" + printable(key).replace("_", "-")
        for value in setting if isinstance(setting, list) else [setting]:
            is_switch = setting is True and key != "positive"  # True can also be a class
            parts.append(flag if is_switch else f"{flag} {word(str(value))}")
    return " ".join(parts)


def title(rule: Rule) -> str:
    return f"{rule.id} {words.isolated(printable(rule.name))}".rstrip()


def reason(rule: Rule, rule_set: RuleSet) -> str:
    return printable(rule.name) or words.sentence(rule.when, rule_set.column)


def notes(rule: Rule, rule_set: RuleSet) -> list[str]:
    lines = [f"Note: {words.isolated(printable(line))}".rstrip() for line in rule.note.splitlines()]
    edited = rule_set.history.edited(rule)
    return [f"Edited: {printable(edited)}", *lines] if edited else lines


def remarks(rule: Rule, rule_set: RuleSet) -> list[str]:
    """Return a rule's name, edits and note, a line each."""
    name = [f"Name: {printable(rule.name)}".rstrip()] if rule.name else []
    return name + notes(rule, rule_set)


def record(rule: Rule, rule_set: RuleSet) -> str:
    """Say how a rule did on its rows, as in "93.1% right"."""
    if not (figures := rule_set.figures(rule)):
        return "figures unknown"
    if rule_set.rows(rule) == rule_set.volume(rule):
        return wording(rule_set).describe(figures)
    if not rule_set.rows(rule):
        return "outcome unknown"
    return f"{wording(rule_set).describe(figures)} of the {rule_set.rows(rule):,} with an outcome"


def rows(statistics: Statistics | None) -> str:
    return plural(statistics.volume, "row") if statistics else "? rows"


def caption(rule: Rule, rule_set: RuleSet) -> str:
    """Return the comment over a rule in code."""
    start = f"{rule.id} gives {word(rule.then)}"
    if rule.is_fallback and not rule_set.body.ordered:
        return f"{start}: fallback for a new value or an unexpected blank"
    if not (figures := rule_set.figures(rule)):
        return start
    start += f": {plural(rule_set.volume(rule), 'row')} ({percent(figures['coverage'])})"
    return f"{start}, {record(rule, rule_set)}" if rule_set.volume(rule) else start
