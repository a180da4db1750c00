"""The options of learning, as a rule file records them and the command line takes them."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import Column, show
from rulegen.model.outcomes.alerts import Alerts
from rulegen.model.outcomes.rate import Rate
from rulegen.model.recipe import Recipe
from rulegen.model.rules.constraints import Constraints, join_values, parse_values
from rulegen.model.ruleset import RuleSet
from rulegen.options import ColumnOptions, LearnOptions, recipe_of
from rulegen.options.rows import table
from rulegen.rulefile import keys
from rulegen.rulefile.items import Item

DIRECTIONS = {"increasing": 1, "decreasing": -1}


def write_options(rule_set: RuleSet) -> dict[str, Any]:
    outcome, directions = rule_set.outcome, rule_set.constraints.directions
    found = asdict(rule_set.recipe) | {
        "simplify": rule_set.recipe.simplify or None,
        **{key: getattr(outcome, key) for key in ("positive", "cutoff", *keys.ROLES)},
        **{key: getattr(outcome, key, None) for key in keys.ALERTS},
        **({"time": outcome.time} if isinstance(outcome, Alerts) else {}),
        "cost": [f"{show(label)}={show(cost)}" for label, cost in outcome.costs.items()],
        "order": [
            f"{c.name}={join_values(c.order)}"
            for c in rule_set.columns
            if c.order and not c.formula
        ],
        **{key: [n for n in directions if directions[n] == s] for key, s in DIRECTIONS.items()},
        "split_first": rule_set.constraints.first,
    }
    in_order = (
        (key, found.get(key)) for key in (*table(LearnOptions), *table(ColumnOptions), "dialect")
    )
    listed = ((key, list(own) if isinstance(own, tuple) else own) for key, own in in_order)
    return {key: value for key, value in listed if value not in (None, [])}


def read_recipe(options: Item) -> Recipe:
    for marker in options.get("missing", []).each():
        marker.of(str)
    options.get("algorithm", "").of(str)
    given = {own.name: options.value.get(own.name) for own in fields(Recipe)}
    try:
        recipe = recipe_of(LearnOptions.of(given), ColumnOptions.of(given))
    except RulegenError as error:
        return options.fail(str(error))
    return replace(recipe, dialect=options.get("dialect", "").of(str) or None)


def read_alerts(rate: Rate, options: Item) -> Rate:
    if not (given := {key: options.value[key] for key in keys.ALERTS if key in options.value}):
        return rate
    try:
        read = LearnOptions.of(given | {"positive": rate.positive})
    except RulegenError as error:
        return options.fail(str(error))
    value, time = (
        options.get(k).of(str) if k in options.value else None for k in ("value", "time")
    )
    return Alerts.around(rate, budget=read.budget, precision=read.precision, value=value, time=time)


def with_orders(columns: Mapping[str, Column], options: Item) -> dict[str, Column]:
    found = dict(columns)
    for item in options.get("order", []).each():
        names = [name for name in columns if item.of(str).startswith(f"{name}=")]
        if not names or columns[name := max(names, key=len)].kind != "nominal":
            item.fail('expected COLUMN=LOW,…,HIGH, for a nominal one of "columns".')
        found[name] = replace(found[name], order=parse_values(item.value[len(name) + 1 :]))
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
