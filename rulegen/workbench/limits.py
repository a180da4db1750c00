"""The owner's limits, such as a budget, beside the header's figures that they are about."""

from collections.abc import Sequence
from typing import NamedTuple

from rulegen.emit.task_wording import describe_breach
from rulegen.model.language.words import percent
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import BandTask, Task
from rulegen.workbench.headline import Heading


class Limit(NamedTuple):
    stated: str
    breach: str  # how the training rows break it. Empty if it holds.


def limits_of(rule_set: RuleSet, headings: Sequence[Heading]) -> dict[Heading, Limit]:
    """Return the limit of each figure that has one."""
    breaches: dict[tuple[str, object], str] = {
        (each.limit, each.band): describe_breach(each) for each in rule_set.breaches()
    }
    stated = _stated_limits(rule_set.task)
    return {
        heading: Limit(stated[key], breaches.get(key, ""))
        for heading in headings
        if (key := (heading.limit, heading.decision)) in stated
    }


def _stated_limits(task: Task) -> dict[tuple[str, object], str]:
    """Return the words for each limit, by its kind and its band."""
    stated: dict[tuple[str, object], str] = {}
    if task.budget:
        stated["budget", None] = f"budget {task.budget}"
    if task.precision:
        stated["precision", None] = f"at least {percent(task.precision)}"
    if isinstance(task, BandTask):
        for name, share in task.shares.items():
            stated["share", name] = f"aim {100 * share:.10g}%"
        for band in task.bands:
            if band.rate is not None:
                stated["rate", band.name] = f"above {100 * band.rate:.10g}%"
    return stated
