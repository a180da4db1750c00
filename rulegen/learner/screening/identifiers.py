"""Leave out columns that only name their rows or groups of them."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rulegen.errors import note, quoted
from rulegen.formats.raw import Array
from rulegen.learner.data.dataset import Dataset, Profile, by_value, inputs_of
from rulegen.learner.data.histograms import ValueCounts
from rulegen.learner.objectives.base import Objective

FEW = 20  # values, or errors: too few to tell anything from
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|number|key|index)$)|[a-z](Id|ID)$")
# A many-valued column is kept if rows with one value agree by so many standard errors.
AGREEING = 3
# Groups of at most so many rows, that agree so well, are the lines of one case. That takes so many
# values, unless the column is named like an ID.
LINES, ALIKE, CASES = 30, 0.8, 50


def id_reasons(dataset: Dataset) -> dict[str, str]:
    """How each column looks that should be left out."""
    open_to_doubt = [
        own
        for own in inputs_of(dataset).profiles
        if own.column.name not in dataset.named.columns and not own.column.formula
    ]
    reasons = {own.column.name: reason for own in open_to_doubt if (reason := id_like(own))}
    if codes := [own for own in open_to_doubt if own.column.name not in reasons and _is_code(own)]:
        counted, objective = by_value(dataset, [own.column.name for own in codes])
        judged = ((own, _judged(own, found, objective)) for own, found in zip(codes, counted))
        reasons |= {own.column.name: reason for own, reason in judged if reason}
    return reasons


def without_ids(dataset: Dataset, leave_out: bool, needed: Collection[str] = ()) -> Dataset:
    """Those that are `needed` are only set aside."""
    reasons = id_reasons(dataset)
    for profile in (own for own in dataset.profiles if own.column.name in reasons):
        name, reason = quoted(profile.column.name), reasons[profile.column.name]
        if leave_out:
            kind = profile.column.kind
            note(f"Left out {name}: it looks {reason}. To keep it, name it with --{kind}.")
        else:
            note(f"{name} looks {reason}. To leave it out, name it with --ignore.")
    if not (leave_out and reasons):
        return dataset
    columns = [own.column for own in dataset.profiles]
    sources = {name for own in columns if own.formula for name in own.sources} | set(needed)
    dataset = dataset.with_columns([replace(c, use="aside") for c in columns if c.name in reasons])
    return dataset.only(
        [own.name for own in columns if own.name in sources or own.name not in reasons]
    )


def _is_code(profile: Profile) -> bool:
    """Whether it has values enough to memorise rows by."""
    if profile.distinct <= FEW or profile.column.order:
        return False
    repeats = 1.25 * profile.distinct <= profile.present <= LINES * profile.distinct
    return profile.column.kind == "nominal" or (profile.span is not None and repeats)


def _judged(profile: Profile, counts: ValueCounts, objective: Objective) -> str | None:
    """Each row is compared with the other rows of its value, and never with itself."""
    sums = counts.sums[:, : profile.distinct]
    rows, agreement = objective.rows(sums).astype(float), objective.agreement(sums)
    size, is_nominal = (
        f"{profile.distinct:,} values in {profile.present:,} rows",
        profile.column.kind == "nominal",
    )
    named = ID_NAME.search(profile.column.name)
    pairs = (rows * (rows - 1)).sum()
    lines = profile.present <= LINES * profile.distinct and (named or profile.distinct >= CASES)
    if (
        lines
        and agreement.sum() > ALIKE * pairs > 0
        and (is_nominal or not _neighbours_agree(sums, objective))
    ):
        return f"like the ID of a group of rows ({size}, and one outcome for each)"
    error = np.sqrt(2 * (1 - 1 / rows).sum() / max(len(objective.outcome.classes) - 1, 1))
    if (
        is_nominal
        and objective.variety(objective.whole) > 1
        and (agreement / rows).sum() <= AGREEING * error
    ):
        return f"like codes that say nothing ({size}, and rows that share one are no more alike)"
    return None


def _neighbours_agree(sums: Array, objective: Objective) -> bool:
    """As the values of a measurement do."""
    lower, upper = sums[:, :-1], sums[:, 1:]
    across = objective.agreement(lower + upper) - sum(map(objective.agreement, (lower, upper)))
    return bool(across.sum() > ALIKE * (objective.rows(lower) * objective.rows(upper)).sum())


def id_like(profile: Profile) -> str | None:
    """Why a column cannot say anything about new rows, if it cannot."""
    if profile.distinct <= FEW:
        return None
    if profile.column.kind == "nominal" and 2 * profile.distinct > profile.present:
        what = "times of day" if profile.has_clock else "an ID"
        return f"like {what} ({profile.distinct:,} values in {profile.present:,} rows)"
    if profile.span is not None and profile.distinct == profile.present:
        # Measurements that never repeat do not fill their range so well.
        if profile.span < 1.25 * profile.distinct:
            return "like a row counter"
        if ID_NAME.search(profile.column.name):
            return "like an ID (whole numbers that never repeat)"
    return None
