"""Leave out columns that only name their rows, and point out one that gives the target away."""

import re
from collections.abc import Sequence

import numpy as np

from rulegen.errors import note, quoted
from rulegen.learner.counter import Domain, Profile, Tally
from rulegen.learner.criteria import errors
from rulegen.learner.cuts import starts_of

FEW = 20
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|number|key|index)$)|[a-z](Id|ID)$")


def id_like(profile: Profile) -> str | None:
    """Why a column cannot say anything about new rows, if it cannot."""
    if profile.distinct <= FEW:
        return None
    if profile.column.kind == "nominal" and 2 * profile.distinct > profile.present:
        return f"like an ID ({profile.distinct:,} values in {profile.present:,} rows)"
    if profile.span is not None and profile.distinct == profile.present:
        # Measurements that never repeat do not fill their range so well.
        if profile.span < 1.25 * profile.distinct:
            return "like a row counter"
        if ID_NAME.search(profile.column.name):
            return "like an ID (whole numbers that never repeat)"
    return None


def point_out_leak(tally: Tally, domains: Sequence[Domain]) -> None:
    """At the root: one value or bucket of a column is almost always one class."""
    totals = tally.nodes[0].counts
    wrong = int(errors(totals))
    starts = starts_of(tally.column)
    left = np.add.reduceat(errors(tally.counts), starts)
    # An ordered column is charged for each change of class along it, any other for each value.
    best = tally.counts.argmax(axis=0)
    ordered = np.array([domain.ordered for domain in domains])[tally.column]
    charged = ~ordered | (best != np.roll(best, 1))
    left += np.add.reduceat(charged, starts, dtype=np.intp) // 2
    if len(domains) > 1 and wrong >= FEW and left.min() <= 0.02 * wrong + len(totals) / 2:
        name = quoted(domains[tally.column[starts[left.argmin()]]].column.name)
        note(
            f"{name} alone nearly gives the target away. If it is known only after the outcome, "
            f"leave it out with --ignore {name}."
        )
