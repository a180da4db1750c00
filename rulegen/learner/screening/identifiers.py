"""Leave out columns that only name their rows or groups of them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rulegen.errors import holding_notes
from rulegen.formats.raw import Array
from rulegen.interface import option_name
from rulegen.learner.data.dataset import Dataset, Profile, by_value, columns_of, inputs_of
from rulegen.learner.data.histograms import ValueCounts
from rulegen.learner.objectives.base import Objective
from rulegen.table.account import report_status
from rulegen.table.codes import describes
from rulegen.table.column_status import Reason
from rulegen.table.names import ID_NAME, names_a_measure

FEW = 20  # values, or errors: too few to tell anything from
# A many-valued column is kept if rows with one value agree by so many standard errors.
MIN_Z_SCORE = 3
# A column identifies groups, such as the lines of one order, if its groups are this small and their
# outcomes agree this well. It also needs this many groups, unless it is named like an ID.
MAX_GROUP_ROWS, MIN_AGREEMENT, MIN_GROUPS = 30, 0.8, 50


def _suspects(dataset: Dataset) -> dict[str, Profile]:
    """Return the inputs that screening may leave out: all but the named and the derived ones."""
    return {
        profile.column.name: profile
        for profile in inputs_of(dataset).profiles
        if profile.column.name not in dataset.named.columns and not profile.column.formula
    }


def group_id(dataset: Dataset) -> str | None:
    """Return the column that identifies groups of rows. Of several, it has the largest groups."""
    candidates = [profile for profile in _suspects(dataset).values() if _may_be_group_id(profile)]
    if not candidates:
        return None
    candidates.sort(key=lambda profile: (-profile.present / profile.distinct, profile.column.name))
    counted, objective = by_value(dataset, [profile.column.name for profile in candidates])
    for profile, counts in zip(candidates, counted):
        if _is_group_id(profile, counts.sums[:, : profile.distinct], objective):
            return profile.column.name
    return None


def subject_id(dataset: Dataset) -> str | None:
    """Return an ID of small groups within which another input is constant, as in panel data."""
    candidates = [
        name
        for name, profile in sorted(_suspects(dataset).items())
        if _is_code(profile) and _has_small_groups(profile) and _names_things(profile)
    ]
    if not candidates:
        return None
    with holding_notes():  # no rule is chosen on this sample
        table = inputs_of(dataset).sample()
    for name in candidates:
        if any(describes(feature, table.feature[name]) for feature in table.features):
            return name
    return None


def _names_things(profile: Profile) -> bool:
    """Check whether a column is named like an ID, or holds numbers that were read as codes."""
    column = profile.column
    is_numeric_code = column.kind == "nominal" and "number" in column.spelling.guards
    is_named_so = bool(ID_NAME.search(column.name)) and not names_a_measure(column.name)
    return is_numeric_code or is_named_so


def id_reasons(dataset: Dataset) -> dict[str, str]:
    """Return the columns that look like IDs, each with words that complete "it looks…"."""
    suspects = _suspects(dataset)
    reasons = {name: reason for name in suspects if (reason := id_like(suspects[name]))}
    if codes := [name for name in suspects if name not in reasons and _is_code(suspects[name])]:
        counted, objective = by_value(dataset, codes)
        for name, counts in zip(codes, counted):
            if reason := _reason_from_outcomes(suspects[name], counts, objective):
                reasons[name] = reason
    return reasons


def keeping_advice(kind: str) -> str:
    """Return the advice on how to learn from a column of this kind that screening set aside."""
    values = "categories" if kind == "nominal" else "numbers"
    return f"To learn from a column's values as {values}, use {option_name(kind)}."


def without_ids(dataset: Dataset, leave_out: bool, needed: Collection[str] = ()) -> Dataset:
    """Note each ID column, and drop it if `leave_out`. One that is `needed` is only set aside."""
    reasons = id_reasons(dataset)
    columns = columns_of(dataset)
    ids = [column for column in columns if column.name in reasons]
    for column in ids:
        if leave_out:
            reason, advice = Reason.IDENTIFIER, keeping_advice(column.kind)
        else:
            reason = Reason.KEPT_IDENTIFIER
            advice = f"To leave out a column, use {option_name('ignore')}."
        report_status(column.name, reason, reasons[column.name], advice)
    if not (leave_out and ids):
        return dataset
    sources = {name for column in columns if column.formula for name in column.sources}
    dropped = reasons.keys() - sources - set(needed)
    dataset = dataset.with_columns([replace(column, use="aside") for column in ids])
    return dataset.only([column.name for column in columns if column.name not in dropped])


def _is_code(profile: Profile) -> bool:
    """Check whether a column has enough values for a tree to memorise rows by it."""
    if profile.distinct <= FEW or profile.column.order:
        return False
    is_whole = profile.span is not None
    return profile.column.kind == "nominal" or (is_whole and _has_small_groups(profile))


def _has_small_groups(profile: Profile) -> bool:
    return 1.25 * profile.distinct <= profile.present <= MAX_GROUP_ROWS * profile.distinct


def _may_be_group_id(profile: Profile) -> bool:
    may_be_id = ID_NAME.search(profile.column.name) or profile.distinct >= MIN_GROUPS
    return bool(may_be_id) and _is_code(profile) and _has_small_groups(profile)


def _is_group_id(profile: Profile, sums: Array, objective: Objective) -> bool:
    """Check whether rows of one value agree almost always. `sums` has those of each value."""
    rows = objective.rows(sums).astype(float)
    agree = objective.agreement(sums).sum() > MIN_AGREEMENT * (rows * (rows - 1)).sum() > 0
    if not (agree and _may_be_group_id(profile)):
        return False
    return profile.column.kind == "nominal" or not _neighbours_agree(sums, objective)


def _reason_from_outcomes(
    profile: Profile, counts: ValueCounts, objective: Objective
) -> str | None:
    """Detect a column whose rows of one value agree almost always, or no more than by chance."""
    sums = counts.sums[:, : profile.distinct]
    size = f"{profile.distinct:,} values in {profile.present:,} rows"
    if _is_group_id(profile, sums, objective):
        return f"like the ID of a group of rows ({size}, and one outcome for each)"
    if objective.outcome.group == profile.column.name:
        return f"like the ID of a subject ({size}, and another column is constant within each)"
    varies = objective.distinct_outcomes(objective.whole) > 1
    is_nominal = profile.column.kind == "nominal"
    if is_nominal and varies and _agree_by_chance(profile.column.name, sums, objective):
        return f"like codes unrelated to the target ({size})"
    return None


def _agree_by_chance(name: str, sums: Array, objective: Objective) -> bool:
    """Check whether rows of one value agree no more than chance and their groups explain."""
    rows = objective.rows(sums).astype(float)
    design_effect = objective.outcome.design_effect_of(name)
    error = np.sqrt(2 * (1 - 1 / rows).sum() / max(len(objective.outcome.classes) - 1, 1))
    within_groups = (np.minimum(rows, design_effect) - 1).sum()
    excess = (objective.agreement(sums) / rows).sum() - within_groups
    return bool(excess <= MIN_Z_SCORE * error * design_effect)


def _neighbours_agree(sums: Array, objective: Objective) -> bool:
    """Check whether adjacent values share outcomes, as those of a measurement do and IDs do not."""
    lower, upper = sums[:, :-1], sums[:, 1:]
    across = objective.agreement(lower + upper) - sum(map(objective.agreement, (lower, upper)))
    pairs = (objective.rows(lower) * objective.rows(upper)).sum()
    return bool(across.sum() > MIN_AGREEMENT * pairs)


def id_like(profile: Profile) -> str | None:
    """Detect an ID from its values alone, and return the reason."""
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
