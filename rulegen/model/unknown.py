"""Give one answer to every row that has a new value, or a blank where training had none."""

from dataclasses import replace
from itertools import count, takewhile

from rulegen.errors import RulegenError, option_error, quoted
from rulegen.interface import how_to, option_name
from rulegen.model.columns.column import BOOLEANS, NUMBER, Label, as_text
from rulegen.model.history.events import AnswerGiven
from rulegen.model.outcomes.base import Outcome
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet


def typed_answer(given: Label, outcome: Outcome, option: str) -> Label:
    """Convert an answer that a user gave in this option to the type of the other answers."""
    text, kind = as_text(given), outcome.answer_type
    if kind is str and text:
        return text
    if kind is bool and text.lower() in BOOLEANS:
        return BOOLEANS[text.lower()]
    if kind in (int, float) and NUMBER.fullmatch(text) and abs(number := float(text)) < 1e60:
        if kind is float:
            return number + 0.0
        if number.is_integer():
            return int(number)
    wanted = {str: "text", bool: "true or false", int: "a whole number", float: "a number"}[kind]
    advice = " Use a number such as -1." if kind in (int, float) else ""
    raise RulegenError(
        f"{option_name(option)} needs {wanted}, not {quoted(given)}. All of the rules' answers must"
        f" have one type.{advice}",
        option,
    )


def on_unknown(rule_set: RuleSet, label: Label) -> RuleSet:
    """State the answer as ordinary rules, so that every target has it.

    A tree gets a single fallback, and a guard for each text whose words it tests. A list gets a
    guard for each column that it tests.
    """
    new = replace(rule_set, unknown=label)
    referring = {rule.id for rule in new.all_rules if new.refers(rule)}
    history = new.history.without(lambda e: isinstance(e, AnswerGiven) and e.id in referring)
    new = replace(new, history=history).revised(
        lambda rule: replace(rule, then=label) if rule.id in referring and not new.tree else rule
    )
    if new.tree:
        return _with_text_guards(new, label)
    if new.body.ends_in_default:
        return _with_guards(new, label).with_actions()  # in their order, as a file reads them
    return new.with_body(DecisionList(new.rules, new.fallbacks[-1:]))


def without_unused_guards(rule_set: RuleSet) -> RuleSet:
    """Drop the guards of columns that no rule tests any more, unless a person wrote them."""
    others = (rule for rule in rule_set.all_rules if rule.role is not Role.GUARD)
    tested = {test.column for rule in others for test in rule.when}
    tested |= {source for name in tested for source in rule_set.column[name].searched}

    def is_needed(rule: Rule) -> bool:
        if rule.role is not Role.GUARD or rule_set.history.locks_answer(rule):
            return True
        return any(test.column in tested for test in rule.when)

    if all(map(is_needed, rule_set.rules)):
        return rule_set
    if tree := rule_set.tree:
        return rule_set.with_body(replace(tree, added=tuple(filter(is_needed, tree.added))))
    rules = tuple(filter(is_needed, rule_set.rules))
    return rule_set.with_body(DecisionList(rules, rule_set.fallbacks))


def with_current_guards(rule_set: RuleSet) -> RuleSet:
    """Give rules that were learned again a guard for each column that they test, and no others."""
    new = without_unused_guards(rule_set)
    return new if new.unknown is None else on_unknown(new, new.unknown)


def _with_text_guards(rule_set: RuleSet, label: Label) -> RuleSet:
    """Guard a tree against blank text, which has no word and so would never reach a fallback."""
    tree = rule_set.tree
    assert tree
    searched = {name for column in rule_set.used for name in column.searched}
    blanks = [
        Condition.among(test.column, (), missing=True)
        for test in rule_set.surprises
        if test.column in searched and test.missing
    ]
    added = [replace(r, then=label) if r.role is Role.GUARD else r for r in tree.added]
    added += _new_guards(rule_set, blanks, label)
    if tuple(added) == tree.added:
        return rule_set
    return rule_set.with_body(replace(tree, added=tuple(added)))


def _new_guards(rule_set: RuleSet, tests: list[Condition], label: Label) -> list[Rule]:
    """Make a guard of each test whose column has none yet."""
    guarded = {t.column for rule in rule_set.rules if rule.role is Role.GUARD for t in rule.when}
    numbers = count(rule_set.last_id + 1)
    return [
        Rule(f"F{next(numbers)}", (test,), label, Role.GUARD)
        for test in tests
        if test.column not in guarded
    ]


def _with_guards(rule_set: RuleSet, label: Label) -> RuleSet:
    """Give a list a guard for each tested column that has none yet."""
    for test in (t for rule in rule_set.rules if rule.role is Role.LEARNED for t in rule.when):
        if not rule_set.column[test.column].seen:
            options = (option_name("on_unknown", label), option_name("data", placeholder="TABLE"))
            raise option_error(
                "on_unknown",
                f"the rules do not record which values {quoted(test.column)} had in training. Add"
                f" the training table: {how_to('edit', *options)}",
            )
    guards = _new_guards(rule_set, rule_set.surprises, label)
    first = list(takewhile(lambda rule: rule.role is not Role.LEARNED, rule_set.rules))
    in_order = sorted([*first, *guards], key=lambda rule: rule.role is Role.GUARD)
    rules = (*in_order, *rule_set.rules[len(first) :])
    return rule_set.with_body(DecisionList(rules, rule_set.fallbacks))
