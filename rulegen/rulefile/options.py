"""The options of learning, as a rule file records them and the command line takes them."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

from rulegen.errors import RulegenError, quoted
from rulegen.model.columns.column import Column, show
from rulegen.model.outcomes.base import Outcome
from rulegen.model.recipe import Recipe
from rulegen.model.rules.constraints import Constraints, join_values, parse_values
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask, BandTask
from rulegen.options import ColumnOptions, LearnOptions, recipe_of
from rulegen.options.bands import join_bands, parse_bands
from rulegen.options.rows import table
from rulegen.rulefile import keys
from rulegen.rulefile.items import Item

DIRECTIONS = {"increasing": 1, "decreasing": -1}


def write_options(rule_set: RuleSet) -> dict[str, Any]:
    outcome, directions = rule_set.outcome, rule_set.constraints.directions
    recorded = asdict(rule_set.recipe) | {
        "simplify": rule_set.recipe.simplify or None,
        **{key: getattr(outcome, key) for key in ("positive", "cutoff", *keys.ROLES)},
        **{key: limit for key, limit in asdict(rule_set.task).items() if limit is not None},
        "bands": join_bands(rule_set.task.bands) or None,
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
        (key, recorded.get(key)) for key in (*table(LearnOptions), *table(ColumnOptions), "dialect")
    )
    listed = ((key, list(value) if isinstance(value, tuple) else value) for key, value in in_order)
    return {key: value for key, value in listed if value not in (None, [])}


def read_recipe(options: Item) -> Recipe:
    for marker in options.get("missing", []).each():
        marker.of(str)
    options.get("algorithm", "").of(str)
    given = {field.name: options.value.get(field.name) for field in fields(Recipe)}
    try:
        recipe = recipe_of(LearnOptions.of(given), ColumnOptions.of(given))
    except RulegenError as error:
        return options.fail(str(error))
    return replace(recipe, dialect=options.get("dialect", "").of(str) or None)


def _alert_limits(options: Item, outcome: Outcome) -> AlertTask | None:
    given = {key: options.value[key] for key in keys.ALERTS if key in options.value}
    if not given or outcome.positive is None:
        return None
    try:
        checked = LearnOptions.of(given | {"positive": outcome.positive})
    except RulegenError as error:
        return options.fail(str(error))
    value, time = (
        options.get(k).of(str) if k in options.value else None for k in ("value", "time")
    )
    return AlertTask(checked.budget, checked.precision, value, time)


def _bands(options: Item, outcome: Outcome) -> BandTask | None:
    if "bands" not in options.value:
        return None
    text = options.get("bands").of(str)
    if outcome.positive is None or options.value.keys() & keys.ALERTS:
        options.fail('"bands" needs "positive", and does not go with the limits of alerts.')
    try:
        return BandTask(bands=parse_bands(text, '"bands"'))
    except RulegenError as error:
        return options.fail(str(error))


def with_orders(columns: Mapping[str, Column], options: Item) -> dict[str, Column]:
    ordered = dict(columns)
    for item in options.get("order", []).each():
        names = [name for name in columns if item.of(str).startswith(f"{name}=")]
        if not names or columns[name := max(names, key=len)].kind != "nominal":
            item.fail('expected COLUMN=LOW,…,HIGH, where COLUMN is a nominal column in "columns".')
        ordered[name] = replace(ordered[name], order=parse_values(item.value[len(name) + 1 :]))
    return ordered


def read_constraints(columns: Mapping[str, Column], options: Item, outcome: Outcome) -> Constraints:
    directions = {}
    for key, sign in DIRECTIONS.items():
        for item in options.get(key, []).each():
            column = columns.get(item.of(str))
            if not (column and (column.is_ordered or column.order)):
                item.fail(
                    f"{quoted(item.value)} is not a column of numbers, dates or ordered values."
                )
            directions[column.name] = sign
    first = options.get("split_first").of(str) if "split_first" in options.value else None
    if directions and not outcome.SEGMENTS:
        options.fail(
            '"increasing" and "decreasing" need "positive", or a target that is a quantity.'
        )
    alerts, bands = _alert_limits(options, outcome), _bands(options, outcome)
    return Constraints(dict(sorted(directions.items())), first, alerts, bands)
