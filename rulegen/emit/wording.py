"""Choose the wording that suits an outcome and a task."""

from typing import overload

from rulegen.emit.outcome_wording import (
    ClassWording,
    ExposureWording,
    QuantityWording,
    RateWording,
    Wording,
)
from rulegen.emit.task_wording import AlertWording, BandWording
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask, BandTask, Task

BY_OUTCOME: dict[type, type[Wording]] = {
    Classes: ClassWording,
    Rate: RateWording,
    Quantity: QuantityWording,
    Exposure: ExposureWording,
}
# Other tasks follow their outcome.
BY_TASK: dict[type, type[Wording]] = {AlertTask: AlertWording, BandTask: BandWording}


@overload
def wording(subject: Exposure) -> ExposureWording: ...
@overload
def wording(subject: Quantity) -> QuantityWording: ...
@overload
def wording(subject: RuleSet | Outcome) -> Wording: ...
def wording(subject: RuleSet | Outcome) -> Wording:
    """Choose the wording for a rule set, or for an outcome whatever its task."""
    if isinstance(subject, Outcome):
        return BY_OUTCOME[type(subject)](subject)
    return wording_for(subject.outcome, subject.task)


def wording_for(outcome: Outcome, task: Task | None) -> Wording:
    """Choose the wording for a task on other rows, whose outcome may have further classes."""
    kind = BY_TASK.get(type(task)) if isinstance(outcome, Rate) else None
    return (kind or BY_OUTCOME[type(outcome)])(outcome)
