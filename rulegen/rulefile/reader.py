"""Read a rule file, which a person may have edited."""

import re
from dataclasses import replace
from typing import Any, get_args

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model import limits
from rulegen.model.columns import (
    SYMBOLS,
    THOUSANDS,
    Column,
    Kind,
    Label,
    Spelling,
    date_format_problem,
)
from rulegen.model.conditions import merge
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import quantity_of
from rulegen.model.outcomes.rate import Rate
from rulegen.model.rules import DecisionList, Rule
from rulegen.model.ruleset import Provenance, RuleSet
from rulegen.rulefile import keys
from rulegen.rulefile.evidence import read_evidence
from rulegen.rulefile.items import Item, load_json
from rulegen.rulefile.options import DIRECTIONS, LAST_ID, SEEN, read_constraints, with_knowledge
from rulegen.rulefile.trees import edited_by_hand, with_stored_tree
from rulegen.rulefile.values import read_answer, read_condition, read_label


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
    if constraints.directions and not outcome.SEGMENTS:
        options.fail('a direction needs "positive", or a quantity.')
    unknown = _unknown(top.get("on_unknown", None), outcome)
    body = _rules(top, columns, outcome, unknown)
    whole = read_evidence(top.get("whole", {}), outcome)
    saved = RuleSet(
        outcome, tuple(columns.values()), body, _provenance(top), constraints, unknown, whole
    )
    for test in (test for tests in saved.tests.values() for test in tests):
        if any("\r" in str(value) for value in test.values):
            columns[test.column] = columns[test.column].spelt(keeps_returns=True)
    saved = replace(saved, columns=tuple(columns.values()))

    as_saved = top.get("fingerprint", "").value == saved.fingerprint
    if as_saved and saved.whole:
        in_order = top.get("ordered", False).of(bool) and not top.get("tree", []).value
        return saved if in_order else with_stored_tree(top.get("tree", []), saved)
    if as_saved and not any(rule.keys() & keys.EVIDENCE for rule in top.value["rules"]):
        return saved.without_evidence()
    return edited_by_hand(top.get("tree", []), saved)


def _unknown(item: Item, outcome: Outcome) -> Label | None:
    if item.value is None:
        return None
    if not outcome.classes:
        return item.number()
    label: Label = (
        item.number()
        if isinstance(outcome.classes[0], float)
        else item.of(type(outcome.classes[0]))
    )
    return label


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


def _outcome(top: Item) -> Outcome:
    target, options = top.get("target").of(str), top.get("options", {})
    roles = {role: options.get(role).of(str) for role in keys.ROLES if role in options.of(dict)}
    if (kind := top.get("outcome", "classes").value) == "quantity":
        directed = any(options.value.get(key) for key in DIRECTIONS)
        return quantity_of(target, same_digits=directed, **roles)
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
    try:
        return outcome.with_costs(text.of(str) for text in options.get("cost", []).each())
    except RulegenError as error:
        return options.fail(str(error))


def _provenance(top: Item) -> Provenance:
    options = top.get("options", {})
    for marker in options.get("missing", []).each():
        marker.of(str)
    by_default, recounted = top.get("target_by_default", False), top.get("recounted", False)
    return Provenance(
        {k: v for k, v in options.of(dict).items() if k not in (SEEN, LAST_ID)},
        by_default.of(bool),
        recounted.of(bool),
        last_id=options.get(LAST_ID, 0).of(int),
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


def _rules(
    top: Item, columns: dict[str, Column], outcome: Outcome, unknown: Label | None
) -> DecisionList:
    groups = {"R": top.get("rules").each(), "F": top.get("fallbacks").each()}
    given = [item.get("id", "").of(str) for items in groups.values() for item in items]
    highest = max((int(n) for text in given for n in re.findall("[0-9]{1,9}", text)), default=0)
    highest = max(highest, top.get("options", {}).get(LAST_ID, 0).of(int))
    seen: set[str] = set()
    result: dict[str, list[Rule]] = {"R": [], "F": []}
    for prefix, items in groups.items():
        letters = "[RF]" if prefix == "R" and unknown is not None else prefix  # a list's guards
        for item in items:
            if not (rule_id := item.value.get("id")):
                highest += 1
                rule_id = f"{prefix}{highest}"
            # Ids are names in generated code, and their letter tells a fallback from a rule.
            if not re.fullmatch(letters + "[0-9]{1,10}[a-z]?", rule_id) or rule_id in seen:
                item.fail(
                    f"the id {quoted(rule_id)} must be unique and look like {prefix}7 or "
                    f'{prefix}7b. Words go in "name".'
                )
            seen.add(rule_id)
            rule = Item(item.value, f"{top.where}, rule {rule_id}")
            result[prefix].append(_rule(rule, rule_id, columns, outcome, unknown))
    if not result["F"] or result["F"][-1].when:
        top.get("fallbacks").fail('the last needs "when": [], so that every row gets an answer.')
    return DecisionList(tuple(result["R"]), tuple(result["F"]))


def _rule(
    item: Item, rule_id: str, columns: dict[str, Column], outcome: Outcome, unknown: Label | None
) -> Rule:
    item.allow(keys.RULE)
    then, evidence = read_answer(item.get("then"), outcome, unknown), read_evidence(item, outcome)
    # Counts follow the order of the classes, which an edit may have changed.
    stale = False
    if evidence and isinstance(outcome, Classes):
        stale = item.value.get("correct") not in (None, outcome.correct(then, evidence))
    return Rule(
        id=rule_id,
        when=merge(read_condition(test, columns) for test in item.get("when").each()),
        then=then,
        evidence=None if stale else evidence,
        name=item.get("name", "").of(str),
        note=item.get("note", "").of(str),
        edited=item.get("edited", "").of(str),
    )
