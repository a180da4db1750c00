"""Orders, directions and what training had, as a rule file's options hold them.

They stand there because a reader of version 1 accepts any option, and no other new key.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulegen.errors import quoted
from rulegen.model.columns import Column, Seen
from rulegen.model.constraints import Constraints, join_values, parse_values
from rulegen.model.ruleset import Provenance, RuleSet
from rulegen.rulefile.items import Item

SEEN, LAST_ID = "seen", "last_id"
DIRECTIONS = {"increasing": 1, "decreasing": -1}


def constraint_options(rule_set: RuleSet) -> dict[str, Any]:
    directions = rule_set.constraints.directions
    found = {
        "order": [f"{c.name}={join_values(c.order)}" for c in rule_set.columns if c.order],
        **{
            key: [n for n in directions if directions[n] == sign]
            for key, sign in DIRECTIONS.items()
        },
        "split_first": rule_set.constraints.first,
    }
    return {key: value for key, value in found.items() if value}


def memory_options(rule_set: RuleSet) -> dict[str, Any]:
    """Each column's values, with null if it had blanks; and the last id, if its rule is gone."""
    seen = {
        c.name: [*c.seen.values, None] if c.seen.blanks else list(c.seen.values)
        for c in rule_set.columns
        if c.seen
    }
    found = {SEEN: seen} if seen else {}
    retired = rule_set.last_id > replace(rule_set, provenance=Provenance()).last_id
    return found | ({LAST_ID: rule_set.last_id} if retired else {})


def with_knowledge(columns: Mapping[str, Column], options: Item) -> dict[str, Column]:
    found = dict(columns)
    for item in options.get("order", []).each():
        names = [name for name in columns if item.of(str).startswith(f"{name}=")]
        if not names or columns[name := max(names, key=len)].kind != "nominal":
            item.fail('expected COLUMN=LOW,…,HIGH, for a nominal one of "columns".')
        found[name] = replace(found[name], order=parse_values(item.value[len(name) + 1 :]))
    for name in options.get(SEEN, {}).of(dict).keys() & columns.keys():
        items = options.get(SEEN).get(name).each()
        values = tuple(item.of(str) for item in items if item.value is not None)
        found[name] = replace(found[name], seen=Seen(values, len(values) < len(items)))
    return found


def read_constraints(columns: Mapping[str, Column], options: Item) -> Constraints:
    directions = {}
    for key, sign in DIRECTIONS.items():
        for item in options.get(key, []).each():
            column = columns.get(item.of(str))
            if not (column and (column.is_ordered or column.order)):
                item.fail(f"{quoted(item.value)} is no column of numbers, dates or ordered values.")
            directions[column.name] = sign
    first = options.get("split_first").of(str) if "split_first" in options.value else None
    return Constraints(dict(sorted(directions.items())), first)
