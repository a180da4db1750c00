"""The keys that hold what is known of a rule's or a node's rows."""

from fractions import Fraction
from functools import singledispatch
from typing import Any

from rulegen.model.outcomes.base import Outcome, Statistics
from rulegen.model.outcomes.quantity import Quantity
from rulegen.rulefile.items import Item


def write_statistics(evidence: Statistics | None, outcome: Outcome) -> dict[str, Any]:
    return {} if evidence is None else _write(outcome, evidence)


def read_statistics(item: Item, outcome: Outcome) -> Statistics | None:
    """None where it is absent, or does not fit the classes."""
    if item.get("counts" if outcome.classes else "mean", None).value is None:
        return None
    evidence = _read(outcome, item)
    if evidence and evidence.rows and not all(_sizes(evidence, outcome)):
        item.fail("it has rows, but they weigh nothing. Remove its figures.")
    return evidence


def _sizes(evidence: Statistics, outcome: Outcome) -> tuple[Any, ...]:
    if outcome.classes:
        return (outcome.size(evidence), evidence.sums[-1]) if outcome.weight else ()
    return evidence.sums[:2]


@singledispatch
def _write(outcome: Outcome, evidence: Statistics) -> dict[str, Any]:
    found: dict[str, Any] = {"counts": list(outcome.counts(evidence))}
    if outcome.weight:
        found["weights"] = list(map(float, outcome.weights(evidence)))
        found["squared_weights"] = float(evidence.sums[-1])
    return found


@_write.register
def _write_quantity(outcome: Quantity, evidence: Statistics) -> dict[str, Any]:
    size, squares = map(float, evidence.sums[:2])
    found = {"rows": evidence.rows, "mean": outcome.level(evidence), "sd": outcome.sd(evidence)}
    if outcome.weight:
        return found | {"weight": size, "squared_weights": squares}
    return found | ({"exposure": size} if outcome.exposure else {})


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
