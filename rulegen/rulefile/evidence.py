"""The keys that hold what is known of a rule's or a node's rows."""

from fractions import Fraction
from typing import Any

from rulegen.model.classes import Classes
from rulegen.model.outcomes import Evidence, Outcome
from rulegen.model.quantity import Quantity
from rulegen.rulefile.items import Item


def write_evidence(evidence: Evidence | None, outcome: Outcome) -> dict[str, Any]:
    if evidence is None:
        return {}
    if isinstance(outcome, Classes):
        found: dict[str, Any] = {"counts": list(outcome.counts(evidence))}
        if outcome.weight:
            found["weights"] = list(map(float, outcome.weights(evidence)))
            found["squared_weights"] = float(evidence.sums[-1])
        return found
    assert isinstance(outcome, Quantity)
    size, squares = map(float, evidence.sums[:2])
    found = {"rows": evidence.rows, "mean": outcome.mean(evidence), "sd": outcome.sd(evidence)}
    if outcome.weight:
        return found | {"weight": size, "squared_weights": squares}
    return found | ({"exposure": size} if outcome.exposure else {})


def read_evidence(item: Item, outcome: Outcome) -> Evidence | None:
    """None where it is absent, or does not fit the classes."""
    if item.get("counts" if outcome.classes else "mean", None).value is None:
        return None
    if isinstance(outcome, Classes):
        sums: list[Any] = [_rows(count) for count in item.get("counts").each()]
        if outcome.weight:
            sums += map(_size, item.get("weights").each())
        if len(sums) != len(outcome.classes) * (2 if outcome.weight else 1):
            return None  # a class was added since
        evidence = outcome.evidence([*sums, _size(item.get("squared_weights", 0))])
    else:
        assert isinstance(outcome, Quantity)
        rows, size = _rows(item.get("rows")), "weight" if outcome.weight else "exposure"
        evidence = outcome.of(
            rows,
            item.get("mean").number(),
            _size(item.get("sd")) ** 2,
            _size(item.get(size if outcome.weight or outcome.exposure else "rows")),
            _size(item.get("squared_weights" if outcome.weight else "rows")),
        )
    sizes = (
        evidence.sums[:2]
        if not outcome.classes
        else (outcome.size(evidence), outcome.weight is None or evidence.sums[-1])
    )
    if evidence.rows and not all(sizes):
        item.fail("it has rows, but they weigh nothing. Remove its figures.")
    return evidence


def _rows(item: Item) -> int:
    if not 0 <= item.of(int) < 2**63:
        item.fail("expected a number of rows. Remove the figures to leave them unknown.")
    return int(item.value)


def _size(item: Item) -> Fraction:
    if not 0 <= item.number() < 1e150:
        item.fail("expected a number of 0 or more.")
    return Fraction(item.value)
