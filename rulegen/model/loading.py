"""Read a rule file. People edit these by hand, so every fault is named with its place."""

import json
import math
import re
from collections.abc import Collection
from dataclasses import fields, replace
from datetime import date
from itertools import accumulate, pairwise
from typing import Any, NoReturn, get_args

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.model import limits
from rulegen.model.columns import (
    BLANKS,
    SYMBOLS,
    THOUSANDS,
    Column,
    Kind,
    Label,
    clean,
    date_format_problem,
    show,
)
from rulegen.model.conditions import Condition, merge
from rulegen.model.document import FORMAT, VERSION
from rulegen.model.rules import Counts, Figures, Node, Rule, RuleSet
from rulegen.model.tree import is_partition, with_tree

FILE_KEYS = {"$schema", "format", "version", "fingerprint", *(f.name for f in fields(RuleSet))}
RULE_KEYS = {field.name for field in (*fields(Rule), *fields(Figures))}
CONDITION_KEYS = ("column", "in", "not_in", "above", "up_to", "missing")
TYPE_NAMES = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    list: "a list in [ ]",
    dict: "an object in { }",
}


class Item:
    """A JSON value that knows where in the file it stands."""

    def __init__(self, value: Any, where: str) -> None:
        self.value, self.where = value, where

    def fail(self, problem: str) -> NoReturn:
        raise RulegenError(f"{self.where}: {problem}")

    def of(self, kind: type) -> Any:
        if type(self.value) is not kind:
            self.fail(f"expected {TYPE_NAMES[kind]}, found {quoted(self.value)}.")
        return self.value

    def get(self, key: str, default: Any = ...) -> "Item":
        if key not in self.of(dict) and default is ...:
            self.fail(f'"{key}" is missing. Add it.')
        return Item(self.value.get(key, default), f'{self.where}, "{key}"')

    def each(self) -> list["Item"]:
        return [Item(v, f"{self.where} item {i}") for i, v in enumerate(self.of(list), 1)]

    def allow(self, keys: Collection[str]) -> None:
        for key in self.of(dict):
            if key not in keys:
                self.fail(f"unknown key {quoted(key)}. {suggest(key, sorted(keys))}")


def parse(data: bytes, name: str) -> RuleSet:
    top = Item(_json(data, name), name)
    if not isinstance(top.value, dict) or top.value.get("format") != FORMAT:
        top.fail("not a rulegen rule file. Make one with: rulegen compile DATA -o rules.json")
    version = top.get("version").of(int)
    if version != VERSION:
        advice = "Upgrade rulegen." if version > VERSION else "Compile it again from its table."
        top.fail(f"format version {version}, but this rulegen reads version {VERSION}. {advice}")
    top.allow(FILE_KEYS)
    classes = _classes(top.get("classes"))
    columns = {column.name: column for column in map(_column, top.get("columns").each())}
    if len(columns) < len(top.value["columns"]):
        top.get("columns").fail("a name stands twice. Remove one.")
    rules, fallbacks = _rules(top, columns, classes)
    saved = RuleSet(
        target=top.get("target").of(str),
        classes=classes,
        columns=tuple(columns.values()),
        rules=rules,
        fallbacks=fallbacks,
        ordered=top.get("ordered", False).of(bool),
        options=_options(top.get("options", {}), classes),
        target_by_default=top.get("target_by_default", False).of(bool),
        recounted=top.get("recounted", False).of(bool),
    )
    if top.get("fingerprint", "").value != saved.fingerprint or saved.totals is None:
        return replace(saved.with_counts([None] * len(saved.everything)), ordered=True)
    return replace(saved, tree=_tree(top.get("tree", []), saved))


def _json(data: bytes, name: str) -> Any:
    if len(data) > limits.RULE_FILE_BYTES:
        raise RulegenError(
            f"{name}: over the {limits.RULE_FILE_BYTES >> 20} MB limit for a rule file. "
            "Compile it again with --max-rules."
        )

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs):
            keys = sorted(key for key, _ in pairs)
            twice = next(a for a, b in pairwise(keys) if a == b)
            raise ValueError(f"the key {quoted(twice)} stands twice in {quoted(result)}")
        return result

    brackets = re.sub(rb'"(?:[^"\\]++|\\.)*+"?|[^\[\]{}"]++', b"", data)
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    if any(depth > limits.RULE_FILE_NESTING for depth in depths):
        raise RulegenError(
            f"{name}: brackets nest past the limit of {limits.RULE_FILE_NESTING}, "
            "so this is no rule file. Check the file's name."
        )
    try:
        value = json.loads(data, object_pairs_hook=unique)
        # Half a surrogate pair, NaN and Infinity all parse, yet could not be written again.
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as error:
        place, problem = f"{name}, line {error.lineno}, column {error.colno}", error.msg
    except ValueError as error:
        place, problem = name, str(error)
    else:
        return value
    raise RulegenError(
        f"{place}: not a valid JSON rule file ({problem.removesuffix(' at')}). "
        "If it was cut short or edited, mend it there or compile it again."
    )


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


def _options(item: Item, classes: tuple[Label, ...]) -> dict[str, Any]:
    options = dict(item.of(dict))
    for marker in item.get("missing", []).each():
        marker.of(str)
    if type(options.get("cutoff", 0)) not in (int, float) or not 0 <= options.get("cutoff", 0) <= 1:
        item.get("cutoff").fail("expected a rate from 0 to 1.")
    if "positive" in options:
        options["positive"] = _label(item.get("positive"), classes)
        if len(classes) != 2:
            item.fail('"positive" needs exactly two classes. Remove it.')
    return options


def _column(item: Item) -> Column:
    item.allow([field.name for field in fields(Column)])
    kind = item.get("kind").of(str)
    if kind not in get_args(Kind):
        item.fail(f"unknown kind {quoted(kind)}. {suggest(kind, get_args(Kind))}")
    given: dict[str, Any] = {"name": item.get("name").of(str)}
    for key in item.value.keys() - {"name"}:
        part = item.get(key)
        many = key in ("missing", "spellings")
        given[key] = tuple(text.of(str) for text in part.each()) if many else part.of(str)
    column = Column(**given)
    if column.decimal not in (".", ","):
        item.get("decimal").fail('expected "." or ",".')
    for key, known in (("thousands", THOUSANDS), ("symbols", SYMBOLS)):
        if not set(getattr(column, key)) <= set(known):
            item.get(key).fail(f"expected some of {known!r}.")
    if column.date_format and (problem := date_format_problem(column.date_format)):
        item.get("date_format").fail(problem)
    return column


def _rules(
    top: Item, columns: dict[str, Column], classes: tuple[Label, ...]
) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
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
            result[prefix].append(_rule(rule, rule_id, columns, classes))
    if not result["F"] or result["F"][-1].when:
        top.get("fallbacks").fail('the last needs "when": [], so that every row gets an answer.')
    return tuple(result["R"]), tuple(result["F"])


def _rule(item: Item, rule_id: str, columns: dict[str, Column], classes: tuple[Label, ...]) -> Rule:
    item.allow(RULE_KEYS)
    then, counts = (
        _label(item.get("then"), classes),
        _counts(item.get("counts", None), len(classes)),
    )
    # Counts follow the order of the classes, which an edit may have changed.
    stale = counts and item.value.get("correct") not in (None, counts[classes.index(then)])
    return Rule(
        id=rule_id,
        when=merge(_condition(test, columns) for test in item.get("when").each()),
        then=then,
        counts=None if stale else counts,
        name=item.get("name", "").of(str),
        note=item.get("note", "").of(str),
    )


def _counts(item: Item, classes: int) -> Counts | None:
    if item.value is None:
        return None
    counts = tuple(count.of(int) for count in item.each())
    if not all(0 <= count < 2**63 for count in counts):
        item.fail("expected numbers of rows. Remove it to leave the figures unknown.")
    return counts if len(counts) == classes else None  # a class was added since


def _condition(item: Item, columns: dict[str, Column]) -> Condition:
    item.allow(CONDITION_KEYS)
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
    if column.kind not in ("numeric", "date"):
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
    if column.kind in ("numeric", "date"):
        item.fail(f'{quoted(column.name)} is {column.kind}, so test it with "above" or "up_to".')
    if column.kind == "boolean":
        return item.of(bool)
    text = clean(show(item.value) if type(item.value) in (int, float) else item.of(str))
    if text in BLANKS or text in column.missing:
        item.fail(f'{quoted(text)} counts as missing. Write "missing": true instead.')
    return text


def _tree(item: Item, saved: RuleSet) -> tuple[Node, ...]:
    """The stored tree, if it says just what the rules say. They are the authority."""
    tree: list[Node] = []
    for part in item.each():
        depth = part.get("depth").of(int)
        if not (0 < depth <= tree[-1].depth + 1 if tree else depth == 0):
            part.fail('this depth does not follow from the node before. Remove "tree".')
        test = _condition(part.get("test"), saved.column) if tree else None
        counts = _counts(part.get("counts"), len(saved.classes)) or ()
        tree.append(Node(depth, test, _label(part.get("then"), saved.classes), counts))

    def facts(rule_set: RuleSet) -> object:
        return rule_set.fingerprint, [rule.counts for rule in rule_set.everything]

    sound = tree and not saved.ordered and is_partition(tree)
    if sound and all(n.counts for n in tree) and facts(with_tree(saved, tree)) == facts(saved):
        return tuple(tree)
    if tree:
        note(f"{item.where} does not agree with the rules, and was dropped.")
    return ()
