"""Read a rule file, which a person may have edited."""

import re
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

from rulegen.errors import RulegenError, note, quoted
from rulegen.model import limits
from rulegen.model.history.log import Provenance
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import quantity_of
from rulegen.model.outcomes.rate import Rate
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import on_unknown
from rulegen.rulefile import keys
from rulegen.rulefile.columns import read_columns
from rulegen.rulefile.history import read_decided, with_history
from rulegen.rulefile.items import Item, load_json
from rulegen.rulefile.migration import migrate
from rulegen.rulefile.options import (
    DIRECTIONS,
    read_alerts,
    read_constraints,
    read_recipe,
    with_orders,
)
from rulegen.rulefile.rules import ROLES, read_rule
from rulegen.rulefile.statistics import read_statistics
from rulegen.rulefile.trees import before_the_edit, edited_by_hand, read_removed, with_stored_tree
from rulegen.rulefile.values import read_answer, read_any_answer, read_label


class Opened(NamedTuple):
    rule_set: RuleSet
    edited: bool = False  # by hand, since it was saved


def parse(data: bytes, name: str) -> Opened:
    top = Item(load_json(data, name), name)
    if _version(top) < keys.NEWEST:
        migrate(top)
    top.allow(keys.FILE)
    saved, tree = _as_written(top), top.get("tree", [])
    uncounted = not any(rule.keys() & keys.EVIDENCE for rule in top.value["rules"])
    if top.get("fingerprint", "").value != saved.fingerprint or not (saved.whole or uncounted):
        before = before_the_edit(tree, saved)
        return Opened(_referring(edited_by_hand(saved, before), name), True)
    if not saved.whole:
        found = saved.without_evidence()
    elif top.get("ordered", False).of(bool) and not tree.value:
        found = saved
    else:
        found = with_stored_tree(tree, saved)
    if (found := _referring(found, name)).fingerprint == saved.fingerprint:
        return Opened(with_history(top, found))
    note(f'{name}: "on_unknown" was typed in, so its fingerprint is now {found.fingerprint}.')
    return Opened(found)


def _as_written(top: Item) -> RuleSet:
    """As a list, whatever it was."""
    outcome, options = _outcome(top), top.get("options", {})
    columns = with_orders(read_columns(top.get("columns")), options)
    constraints, unknown = read_constraints(columns, options), top.get("on_unknown", None)
    if constraints.directions and not outcome.SEGMENTS:
        options.fail('a direction needs "positive", or a quantity.')
    flags = (
        top.get(k, False).of(bool) for k in ("target_by_default", "recounted", "edited_by_hand")
    )
    saved = RuleSet(
        outcome,
        tuple(columns.values()),
        DecisionList((), ()),
        read_recipe(options),
        Provenance(*flags)._replace(last_id=top.get("last_id", 0).of(int)),
        constraints,
        None if unknown.value is None else read_any_answer(unknown, outcome),
        read_statistics(top.get("whole", {}), outcome),
    )
    saved = replace(saved, body=_rules(top, saved), decided=read_decided(top, saved)).with_actions()
    saved = replace(saved, removed=read_removed(top, saved))
    for test in (test for tests in saved.tests.values() for test in tests):
        if any("\r" in str(value) for value in test.values):
            columns[test.column] = columns[test.column].spelt(keeps_returns=True)
    return replace(saved, columns=tuple(columns.values()))


def _referring(rule_set: RuleSet, name: str) -> RuleSet:
    """With "on_unknown" applied, where the file only states it."""
    answers = {rule.then for rule in rule_set.all_rules if rule_set.refers(rule)}
    if rule_set.unknown is None or answers == {rule_set.unknown}:
        return rule_set
    try:
        return on_unknown(rule_set, rule_set.unknown)
    except RulegenError as error:
        raise RulegenError(f'{name}: remove "on_unknown". {error}') from None


def _version(top: Item) -> int:
    if not isinstance(top.value, dict) or top.value.get("format") != keys.FORMAT:
        top.fail("not a rulegen rule file. Make one with: rulegen compile DATA -o rules.json")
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
        outcome = read_alerts(Rate.of(outcome, positive, options.value.get("cutoff")), options)
    if top.get("actions", []).value:
        outcome = replace(outcome, actions=_classes(top.get("actions")))
    try:
        return outcome.with_costs(text.of(str) for text in options.get("cost", []).each())
    except RulegenError as error:
        return options.fail(str(error))


def _rules(top: Item, saved: RuleSet) -> DecisionList:
    groups = {key: top.get(key).each() for key in ROLES}
    given = [item.get("id", "").of(str) for items in groups.values() for item in items]
    numbers = (int(n) for text in given for n in re.findall("[0-9]{1,9}", text))
    unused = count(max(saved.provenance.last_id, 0, *numbers) + 1)
    found: dict[str, Rule] = {}
    for key, items in groups.items():
        for item in items:
            role = item.get("role", ROLES[key][0]).among(ROLES[key])
            prefix = "R" if role in (Role.LEARNED, Role.ADDED) else "F"
            rule_id = item.value.get("id") or f"{prefix}{next(unused)}"
            # Ids are names in generated code, where their letter tells a fallback from a rule.
            if not re.fullmatch(prefix + "[0-9]{1,10}[a-z]{0,3}", rule_id) or rule_id in found:
                item.fail(
                    f"the id {quoted(rule_id)} must be unique and look like {prefix}7 or "
                    f'{prefix}7b. Words go in "name".'
                )
            own = Item(item.value, f"{top.where}, rule {rule_id}")
            then = read_answer(own.get("then"), saved.outcome, saved.unknown)
            found[rule_id] = read_rule(own, rule_id, role, then, saved)
    rules, size = tuple(found.values()), len(groups["rules"])
    if not rules[size:] or rules[-1].when:
        top.get("fallbacks").fail('the last needs "when": [], so that every row gets an answer.')
    return DecisionList(rules[:size], rules[size:])
