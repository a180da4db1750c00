"""Pair each row with its outcome and its size. A row whose target is blank has no outcome."""

from collections.abc import Mapping

import numpy as np

from rulegen.errors import RulegenError, quoted
from rulegen.formats.raw import Array, RawTable
from rulegen.interface import option_name
from rulegen.model.outcomes.base import Outcome
from rulegen.options import ReadOptions
from rulegen.table.amounts import checked_amounts, note_unlabelled, numbers_of, read_sizes
from rulegen.table.features import Feature
from rulegen.table.response import Response, if_any
from rulegen.table.sums import Amounts


def blanks_of(target: Feature) -> Array | None:
    """Mark the rows that have no value for the target, or return None if all have one."""
    return if_any(target.codes == len(target.values))


def no_values(source: str, target: str) -> RulegenError:
    return RulegenError(
        f"{source}: the target {quoted(target)} has no values. Name another"
        f" {option_name('target')}.",
        "target",
    )


def require_values(raw: RawTable, target: Feature) -> None:
    if not len(target.values):
        raise no_values(raw.name, target.column.name)


def with_sizes(
    raw: RawTable, target: Feature, roles: Mapping[str, str], reading: ReadOptions
) -> tuple[RawTable, Feature, Amounts]:
    """Keep the rows that count, read their sizes, and note any that have no outcome."""
    if (unlabelled := blanks_of(target)) is not None:
        first = raw.where(int(unlabelled.argmax()))
        note_unlabelled(first, target.column.name, int(unlabelled.sum()))
    kept, amounts = read_sizes(raw, roles, reading, unlabelled)
    if len(kept) < len(raw):
        target = target.take(np.isin(raw.lines, kept.lines))
    return kept, target, amounts


def response_of(raw: RawTable, outcome: Outcome, target: Feature, amounts: Amounts) -> Response:
    unlabelled = blanks_of(target)
    if outcome.classes:
        positions = [outcome.position(value) for value in target.values.tolist()]
        labels = np.array([*positions, 0], dtype=np.min_scalar_type(len(outcome.classes)))
        return Response(outcome, labels[target.codes], amounts, unlabelled)
    role, numbers = "events" if outcome.exposure else "value", numbers_of(target)
    if unlabelled is not None:
        numbers[unlabelled] = 0
    amounts = amounts._replace(value=checked_amounts(raw, role, target.column.name, numbers))
    return Response(outcome, np.zeros(len(raw), dtype=np.uint8), amounts, unlabelled)
