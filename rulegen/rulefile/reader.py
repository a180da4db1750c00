"""Read a rule file, which a person may have edited."""

import re
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from rulegen.errors import RulegenError, note, quoted
from rulegen.interface import how_to
from rulegen.model import limits
from rulegen.model.counts import Counts
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import quantity_of
from rulegen.model.outcomes.rate import Rate
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import DecisionList, Role
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import on_unknown
from rulegen.rulefile import keys
from rulegen.rulefile.columns import read_columns
from rulegen.rulefile.expected import read_expected
from rulegen.rulefile.groups import with_saved_groups
from rulegen.rulefile.history import read_events, with_earlier_states
from rulegen.rulefile.holdout import read_holdout
from rulegen.rulefile.items import Item, load_json
from rulegen.rulefile.migration import migrate
from rulegen.rulefile.options import DIRECTIONS, read_constraints, read_recipe, with_orders
from rulegen.rulefile.outlook import read_outlook
from rulegen.rulefile.provenance import read_provenance
from rulegen.rulefile.rules import ROLES, SavedRule, read_rule, snapshot_of
from rulegen.rulefile.statistics import read_statistics
from rulegen.rulefile.trees import edited_by_hand, with_stored_tree
from rulegen.rulefile.values import read_answer, read_any_answer, read_label


class Opened(NamedTuple):
    rule_set: RuleSet
    edited: bool = False  # by hand, since it was saved


def parse(data: bytes, name: str) -> Opened:
    top = Item(load_json(data, name), name)
    if _version(top) < 3:  # version 4 only added keys
        migrate(top)
    top.allow(keys.FILE)
    saved, tree = _as_written(top), top.get("tree", [])
    has_counts = any(rule.keys() & keys.STATISTICS for rule in top.value["rules"])
    if top.get("fingerprint", "").value != saved.fingerprint or (has_counts and not saved.whole):
        return Opened(_referring(edited_by_hand(tree, saved), name), edited=True)
    if not saved.whole:
        rule_set = saved.as_uncounted_list()
    elif top.get("ordered", False).of(bool) and not tree.value:
        rule_set = saved
    else:
        rule_set = with_stored_tree(tree, saved, is_partly_counted="whole" in top.value)
    rule_set = _referring(rule_set, name)
    if rule_set.fingerprint != saved.fingerprint:
        note(
            f'{name}: "on_unknown" was added by hand, so the'
            f" rules' fingerprint is now {rule_set.fingerprint}."
        )
        return Opened(rule_set)
    rule_set, expected = with_earlier_states(top, rule_set), read_expected(top, rule_set.outcome)
    return Opened(replace(rule_set, outlook=read_outlook(top), expected=expected))


def _as_written(top: Item) -> RuleSet:
    """The file's rules as a list, even if they are a tree's."""
    outcome, options = with_saved_groups(_outcome(top), top), top.get("options", {})
    columns = with_orders(read_columns(top.get("columns")), options)
    constraints, unknown = read_constraints(columns, options, outcome), top.get("on_unknown", None)
    by_default = top.get("target_by_default", False).of(bool)
    empty = RuleSet(
        columns=tuple(columns.values()),
        body=DecisionList((), ()),
        unknown=None if unknown.value is None else read_any_answer(unknown, outcome),
        last_id=max(top.get("last_id", 0).of(int), 0),
        last_node_id=max(top.get("last_node_id", 0).of(int), 0),
        outcome=outcome,
        recipe=replace(
            read_recipe(options),
            target_by_default=by_default,
            holdout=read_holdout(top),
            provenance=read_provenance(top),
        ),
        constraints=constraints,
    )
    state, size = snapshot_of(_saved_rules(top, empty)), len(top.value["rules"])
    for test in (test for rule in state.rules for test in rule.when):
        if any("\r" in str(value) for value in test.values):
            columns[test.column] = columns[test.column].with_spelling(keeps_returns=True)
    rule_set = replace(
        empty,
        columns=tuple(columns.values()),
        body=DecisionList(state.rules[:size], state.rules[size:]),
    ).with_actions()
    whole = read_statistics(top.get("whole", {}), outcome)
    counts = replace(
        Counts.of(rule_set, list(map(state.statistics, state.rules)), whole),
        audit=state.counts.audit,
        days=max(top.get("days", 0).of(int), 0) or None,
        recounted=top.get("recounted", False).of(bool),
    )
    history = state.history.adding(*read_events(top, rule_set))
    return replace(rule_set, counts=counts, history=history)


def _referring(rule_set: RuleSet, name: str) -> RuleSet:
    """Apply "on_unknown", where a person has typed it in and the rules do not yet give it."""
    answers = {rule.then for rule in rule_set.all_rules if rule_set.refers(rule)}
    if rule_set.unknown is None or answers == {rule_set.unknown}:
        return rule_set
    try:
        return on_unknown(rule_set, rule_set.unknown)
    except RulegenError as error:
        raise RulegenError(f'{name}: remove "on_unknown". {error}') from None


def _version(top: Item) -> int:
    if not isinstance(top.value, dict) or top.value.get("format") != keys.FORMAT:
        top.fail(f"not a rulegen rule file. Make one with: {how_to('learn')}")
    version, newest = top.get("version").of(int), keys.NEWEST
    if not 1 <= version <= newest:
        advice = "Upgrade rulegen." if version > newest else "Compile it again from its table."
        top.fail(f"format version {version}, but this rulegen reads up to {newest}. {advice}")
    return int(version)


def _classes(item: Item) -> tuple[Any, ...]:
    labels = item.of(list)
    kinds = {float if type(label) is int else type(label) for label in labels}
    if len(kinds) != 1 or not kinds <= {str, float, bool} or len(set(labels)) < len(labels):
        item.fail("expected distinct labels that are all text, all numbers or all booleans.")
    if len(labels) > limits.CLASSES:
        item.fail(f"over the limit of {limits.CLASSES:,} classes.")
    return tuple(labels)


def _outcome(top: Item) -> Outcome:
    target, options = top.get("target").of(str), top.get("options", {})
    roles = {role: options.get(role).of(str) for role in keys.ROLES if role in options.of(dict)}
    if (kind := top.get("outcome", "classes").value) == "quantity":
        directed = any(options.value.get(key) for key in DIRECTIONS)
        return quantity_of(
            target, same_digits=directed, medians=top.get("medians", False).of(bool), **roles
        )
    if kind != "classes":
        top.get("outcome").fail('expected "classes" or "quantity".')
    outcome = Classes(target, _classes(top.get("classes")), **roles)
    cutoff = options.get("cutoff", 0)
    if type(cutoff.value) not in (int, float) or not 0 <= cutoff.value <= 1:
        cutoff.fail("expected a rate from 0 to 1.")
    if "positive" in options.value:
        positive = read_label(options.get("positive"), outcome.classes)
        if len(outcome.classes) != 2:
            options.fail('"positive" needs exactly two classes. Remove it.')
        outcome = Rate.of(outcome, positive, options.value.get("cutoff"))
    if top.get("actions", []).value:
        outcome = replace(outcome, actions=_classes(top.get("actions")))
    try:
        return outcome.with_costs(text.of(str) for text in options.get("cost", []).each())
    except RulegenError as error:
        return options.fail(str(error))


def _saved_rules(top: Item, empty: RuleSet) -> list[SavedRule]:
    """The rules and then the fallbacks. One that has no id gets the next."""
    groups = {key: top.get(key).each() for key in ROLES}
    given = [item.get("id", "").of(str) for items in groups.values() for item in items]
    numbers = (int(digits) for text in given for digits in re.findall("[0-9]{1,9}", text))
    unused = count(max([empty.last_id, *numbers]) + 1)
    by_id: dict[str, SavedRule] = {}
    conditions: dict[str, Condition] = {}
    for key, items in groups.items():
        for item in items:
            role = item.get("role", ROLES[key][0]).among(ROLES[key])
            prefix = "R" if role in (Role.LEARNED, Role.ADDED) else "F"
            rule_id = item.value.get("id") or f"{prefix}{next(unused)}"
            # Ids are names in generated code, where their letter tells a fallback from a rule.
            if not re.fullmatch(prefix + "[0-9]{1,10}[a-z]{0,3}", rule_id) or rule_id in by_id:
                item.fail(
                    f"the id {quoted(rule_id)} must be unique and look like {prefix}7 or "
                    f'{prefix}7b. Words go in "name".'
                )
            named = Item(item.value, f"{top.where}, rule {rule_id}")
            then = read_answer(named.get("then"), empty.outcome, empty.unknown)
            by_id[rule_id] = read_rule(named, rule_id, role, then, empty, conditions)
    saved = list(by_id.values())
    if not groups["fallbacks"] or saved[-1].rule.when:
        top.get("fallbacks").fail(
            'the last fallback needs "when": [], so that every row gets an answer.'
        )
    return saved
