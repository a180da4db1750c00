"""The keys that hold what is known of a rule's or a node's rows."""

from dataclasses import replace
from fractions import Fraction
from functools import singledispatch
from typing import Any

from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.outcomes.quantity import Quantity
from rulegen.rulefile.items import Item


def write_statistics(statistics: Statistics | None, outcome: Outcome) -> dict[str, Any]:
    if statistics is None:
        return {}
    written = _write(outcome, statistics)
    if statistics.unlabelled:
        written["unlabelled"] = statistics.unlabelled
        if outcome.weight:
            written["unlabelled_weight"] = float(statistics.unlabelled_weight)
            written["unlabelled_squared_weights"] = float(statistics.unlabelled_squares)
    return written


def read_statistics(item: Item, outcome: Outcome) -> Statistics | None:
    """None where it is absent, or does not fit the classes."""
    if item.get("counts" if outcome.classes else "mean", None).value is None:
        return None
    statistics = _read(outcome, item)
    if statistics and statistics.rows and not all(_sizes(statistics, outcome)):
        item.fail("these figures count some rows, but give them no weight. Remove the figures.")
    if not (statistics and (unlabelled := _rows(item.get("unlabelled", 0)))):
        return statistics
    if outcome.weight:
        statistics = replace(
            statistics,
            unlabelled_weight=_size(item.get("unlabelled_weight")),
            unlabelled_squares=_size(item.get("unlabelled_squared_weights")),
        )
    return replace(statistics, unlabelled=unlabelled)


def _sizes(statistics: Statistics, outcome: Outcome) -> tuple[Any, ...]:
    """Return the total weight and squared weight, which are above zero if there are rows."""
    if not outcome.classes:
        weight, squared_weights, *_ = statistics.sums
        return weight, squared_weights
    *_, squared_weights = statistics.sums
    return (outcome.size(statistics), squared_weights) if outcome.weight else ()


@singledispatch
def _write(outcome: Outcome, statistics: Statistics) -> dict[str, Any]:
    written: dict[str, Any] = {"counts": list(outcome.counts(statistics))}
    if outcome.weight:
        written["weights"] = list(map(float, outcome.weights(statistics)))
        written["squared_weights"] = float(statistics.sums[-1])
    return written


@_write.register
def _write_quantity(outcome: Quantity, statistics: Statistics) -> dict[str, Any]:
    size, squares = map(float, statistics.sums[:2])
    written = {
        "rows": statistics.rows,
        "mean": outcome.level(statistics),
        "sd": outcome.sd(statistics),
    }
    if outcome.weight:
        return written | {"weight": size, "squared_weights": squares}
    return written | ({"exposure": size} if outcome.exposure else {})


@singledispatch
def _read(outcome: Outcome, item: Item) -> Statistics | None:
    sums: list[Any] = [_rows(count) for count in item.get("counts").each()]
    if outcome.weight:
        sums += map(_size, item.get("weights").each())
    if len(sums) != len(outcome.classes) * (2 if outcome.weight else 1):
        return None  # a class was added since
    return outcome.statistics([*sums, _size(item.get("squared_weights", 0))])


@_read.register
def _read_quantity(outcome: Quantity, item: Item) -> Statistics:
    size = "weight" if outcome.weight else "exposure" if outcome.exposure else "rows"
    return outcome.of(
        _rows(item.get("rows")),
        item.get("mean").number(),
        _size(item.get("sd")) ** 2,
        _size(item.get(size)),
        _size(item.get("squared_weights" if outcome.weight else "rows")),
    )


def _rows(item: Item) -> int:
    if not 0 <= item.of(int) < 2**63:
        item.fail("expected a number of rows. Remove the figures to leave them unknown.")
    return int(item.value)


def _size(item: Item) -> Fraction:
    if not 0 <= item.number() < 1e150:
        item.fail("expected a number of 0 or more.")
    return Fraction(item.value)
