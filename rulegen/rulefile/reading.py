"""Read a rule file, which a person may have edited."""

import math
import re
from dataclasses import replace
from datetime import date
from typing import Any, get_args

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.model import limits
from rulegen.model.classes import Classes, Rate
from rulegen.model.columns import (
    BLANKS,
    SYMBOLS,
    THOUSANDS,
    Column,
    Kind,
    Label,
    Spelling,
    clean,
    date_format_problem,
    show,
)
from rulegen.model.conditions import Condition, merge
from rulegen.model.outcomes import Outcome
from rulegen.model.quantity import Quantity
from rulegen.model.rules import DecisionList, Leaves, Rule
from rulegen.model.ruleset import Provenance, RuleSet
from rulegen.model.tree import NodeSpec, build_tree, is_partition
from rulegen.rulefile import keys
from rulegen.rulefile.evidence import read_evidence
from rulegen.rulefile.items import Item, load_json
from rulegen.rulefile.knowledge import SEEN, read_constraints, with_knowledge


def parse(data: bytes, name: str) -> RuleSet:
    top = Item(load_json(data, name), name)
    _check_version(top)
    top.allow(keys.FILE)
    outcome = _outcome(top)
    columns = {column.name: column for column in map(_column, top.get("columns").each())}
    if len(columns) < len(top.value["columns"]):
        top.get("columns").fail("a name stands twice. Remove one.")
    options = top.get("options", {})
    columns = with_knowledge(columns, options)
    constraints = read_constraints(columns, options)
    if constraints.directions and isinstance(outcome, Quantity):
        outcome = replace(outcome, same_digits=True)
    elif constraints.directions and not isinstance(outcome, Rate):
        options.fail('a direction needs "positive", or a quantity.')
    body = _rules(top, columns, outcome)
    for test in (test for rule in body.rules + body.fallbacks for test in rule.when):
        if any("\r" in str(value) for value in test.values):
            columns[test.column] = columns[test.column].spelt(keeps_returns=True)
    saved = RuleSet(outcome, tuple(columns.values()), body, _provenance(top), constraints)
    ordered = top.get("ordered", False).of(bool)
    if top.get("fingerprint", "").value != saved.fingerprint or saved.whole is None:
        had_counts = any(rule.keys() & keys.EVIDENCE for rule in top.value["rules"])
        edited = had_counts or top.get("fingerprint", "").value != saved.fingerprint
        return replace(
            saved, provenance=replace(saved.provenance, edited=edited)
        ).without_evidence()
    return saved if ordered else _as_tree(top.get("tree", []), saved, outcome)


def _check_version(top: Item) -> None:
    if not isinstance(top.value, dict) or top.value.get("format") != keys.FORMAT:
        top.fail("not a rulegen rule file. Make one with: rulegen compile DATA -o rules.json")
    version, newest = top.get("version").of(int), keys.NEWEST
    if not 1 <= version <= newest:
        advice = "Upgrade rulegen." if version > newest else "Compile it again from its table."
        top.fail(f"format version {version}, but this rulegen reads up to {newest}. {advice}")


def _classes(item: Item) -> tuple[Label, ...]:
    labels = item.of(list)
    kinds = {float if type(label) is int else type(label) for label in labels}
    if len(kinds) != 1 or not kinds <= {str, float, bool} or len(set(labels)) < len(labels):
        item.fail("expected distinct labels that are all text, all numbers or all booleans.")
    if len(labels) > limits.CLASSES:
        item.fail(f"over the limit of {limits.CLASSES:,} classes.")
    return tuple(labels)


def _label(item: Item, classes: tuple[Label, ...]) -> Label:
    for label in classes:
        if label == item.value and isinstance(label, bool) == isinstance(item.value, bool):
            return label
    alike = isinstance(item.value, str) == isinstance(classes[0], str)
    advice = (
        ', or add it to "classes"' if alike else ", written just so: text and numbers cannot mix"
    )
    return item.fail(
        f"{quoted(item.value)} is not one of the classes, {quoted(list(classes))}. Use one of"
        f" them{advice}."
    )


def _outcome(top: Item) -> Outcome:
    target, options = top.get("target").of(str), top.get("options", {})
    roles = {role: options.get(role).of(str) for role in keys.ROLES if role in options.of(dict)}
    if (kind := top.get("outcome", "classes").value) == "quantity":
        return Quantity(target, **roles)
    if kind != "classes":
        top.get("outcome").fail('expected "classes" or "quantity".')
    outcome = Classes(target, _classes(top.get("classes")), **roles)
    cutoff = options.get("cutoff", 0)
    if type(cutoff.value) not in (int, float) or not 0 <= cutoff.value <= 1:
        cutoff.fail("expected a rate from 0 to 1.")
    if "positive" in options.value:
        positive = _label(options.get("positive"), outcome.classes)
        if len(outcome.classes) != 2:
            options.fail('"positive" needs exactly two classes. Remove it.')
        outcome = Rate.of(outcome, positive, options.value.get("cutoff"))
    try:
        return outcome.with_costs(text.of(str) for text in options.get("cost", []).each())
    except RulegenError as error:
        return options.fail(str(error))


def _answer(item: Item, outcome: Outcome) -> Label:
    return _label(item, outcome.classes) if outcome.classes else item.number()


def _provenance(top: Item) -> Provenance:
    options = top.get("options", {})
    for marker in options.get("missing", []).each():
        marker.of(str)
    by_default, recounted = top.get("target_by_default", False), top.get("recounted", False)
    return Provenance(
        {k: v for k, v in options.of(dict).items() if k != SEEN},
        by_default.of(bool),
        recounted.of(bool),
    )


def _column(item: Item) -> Column:
    item.allow(["name", "kind", *keys.SPELLING])
    kind = item.get("kind").of(str)
    if kind not in get_args(Kind):
        item.fail(f"unknown kind {quoted(kind)}. {suggest(kind, get_args(Kind))}")
    given: dict[str, Any] = {}
    for key, field in keys.SPELLING.items():
        if key in item.value:
            part, many = item.get(key), isinstance(getattr(Spelling, field), tuple)
            given[field] = tuple(text.of(str) for text in part.each()) if many else part.of(str)
    spelling = Spelling(**given)
    if spelling.decimal not in (".", ","):
        item.get("decimal").fail('expected "." or ",".')
    for key, known in (("thousands", THOUSANDS), ("symbols", SYMBOLS)):
        if not set(item.get(key, "").value) <= set(known):
            item.get(key).fail(f"expected some of {known!r}.")
    if spelling.date_format and (problem := date_format_problem(spelling.date_format)):
        item.get("date_format").fail(problem)
    return Column(item.get("name").of(str), kind, spelling)


def _rules(top: Item, columns: dict[str, Column], outcome: Outcome) -> DecisionList:
    groups = {"R": top.get("rules").each(), "F": top.get("fallbacks").each()}
    given = [item.get("id", "").of(str) for items in groups.values() for item in items]
    highest = max((int(n) for text in given for n in re.findall("[0-9]{1,9}", text)), default=0)
    seen: set[str] = set()
    result: dict[str, list[Rule]] = {"R": [], "F": []}
    for prefix, items in groups.items():
        for item in items:
            if not (rule_id := item.value.get("id")):
                highest += 1
                rule_id = f"{prefix}{highest}"
            # Ids are names in generated code, and their letter tells a fallback from a rule.
            if not re.fullmatch(prefix + "[0-9]{1,10}[a-z]?", rule_id) or rule_id in seen:
                item.fail(
                    f"the id {quoted(rule_id)} must be unique and look like {prefix}7 or "
                    f'{prefix}7b. Words go in "name".'
                )
            seen.add(rule_id)
            rule = Item(item.value, f"{top.where}, rule {rule_id}")
            result[prefix].append(_rule(rule, rule_id, columns, outcome))
    if not result["F"] or result["F"][-1].when:
        top.get("fallbacks").fail('the last needs "when": [], so that every row gets an answer.')
    return DecisionList(tuple(result["R"]), tuple(result["F"]))


def _rule(item: Item, rule_id: str, columns: dict[str, Column], outcome: Outcome) -> Rule:
    item.allow(keys.RULE)
    then, evidence = _answer(item.get("then"), outcome), read_evidence(item, outcome)
    # Counts follow the order of the classes, which an edit may have changed.
    stale = False
    if evidence and isinstance(outcome, Classes):
        stale = item.value.get("correct") not in (None, outcome.correct(then, evidence))
    return Rule(
        id=rule_id,
        when=merge(_condition(test, columns) for test in item.get("when").each()),
        then=then,
        evidence=None if stale else evidence,
        name=item.get("name", "").of(str),
        note=item.get("note", "").of(str),
    )


def _condition(item: Item, columns: dict[str, Column]) -> Condition:
    item.allow(keys.CONDITION)
    name = item.get("column").of(str)
    if name not in columns:
        item.fail(f'{quoted(name)} is not in "columns". {suggest(name, columns)}')
    column, missing = columns[name], item.get("missing", False).of(bool)
    sets = [key for key in ("in", "not_in") if key in item.value]
    bounds = {key: _bound(item.get(key), column) for key in ("above", "up_to") if key in item.value}
    if len(sets) + bool(bounds) != 1:
        item.fail('give one of "in", "not_in", or "above" and/or "up_to".')
    if len(bounds) == 2 and bounds["above"] >= bounds["up_to"]:
        low, high = map(show, bounds.values())
        item.fail(f"nothing is above {low} and up to {high}. Correct one of them.")
    if bounds:
        return Condition(name, missing=missing, **bounds)
    values = {_value(value, column) for value in item.get(sets[0]).each()}
    return Condition(name, tuple(sorted(values)), sets == ["in"], missing=missing)


def _bound(item: Item, column: Column) -> Any:
    if not column.is_ordered:
        item.fail(f'{quoted(column.name)} is {column.kind}, so test it with "in" or "not_in".')
    try:
        if column.kind == "date":
            return date.fromisoformat(item.value).isoformat()
        if type(item.value) in (int, float) and math.isfinite(item.value):
            return float(item.value) + 0.0
    except (ValueError, TypeError, OverflowError):
        pass
    wanted = 'a day such as "2024-03-31"' if column.kind == "date" else "a number without quotes"
    return item.fail(f"expected {wanted}, found {quoted(item.value)}.")


def _value(item: Item, column: Column) -> Any:
    if column.is_ordered:
        item.fail(f'{quoted(column.name)} is {column.kind}, so test it with "above" or "up_to".')
    if column.kind == "boolean":
        return item.of(bool)
    text = clean(show(item.value) if type(item.value) in (int, float) else item.of(str))
    if text in BLANKS or text in column.spelling.missing:
        item.fail(f'{quoted(text)} counts as missing. Write "missing": true instead.')
    return text


def _as_tree(item: Item, saved: RuleSet, outcome: Outcome) -> RuleSet:
    """With the stored tree, if that says just what the rules say. They are the authority."""
    specs: list[NodeSpec] = []
    depth = -1
    for part in item.each():
        before, depth = depth, part.get("depth").of(int)
        if not min(before + 1, 1) <= depth <= before + 1:
            part.fail('this depth does not follow from the node before. Remove "tree".')
        test = _condition(part.get("test"), saved.column) if depth else None
        then = _answer(part.get("then"), outcome)
        if evidence := read_evidence(part, outcome):
            specs.append(NodeSpec(depth, test, then, evidence))
    if specs and len(specs) == len(item.value) and is_partition(specs):
        rebuilt = replace(
            saved,
            body=build_tree(
                specs, saved.column, saved.all_rules, bool(saved.constraints.directions)
            ),
        )
        if (rebuilt.rules, rebuilt.fallbacks) == (saved.rules, saved.fallbacks):
            return rebuilt
    if item.value:
        note(f"{item.where} does not agree with the rules, and was dropped.")
    return replace(saved, body=Leaves(saved.rules, saved.fallbacks))
