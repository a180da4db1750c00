"""The objective of each kind of outcome."""

from collections.abc import Callable, Sequence

from rulegen.formats.raw import Array
from rulegen.learner.objectives.base import Objective
from rulegen.learner.objectives.classes import ClassObjective, RateObjective
from rulegen.learner.objectives.quantity import ExposureObjective, QuantityObjective
from rulegen.model.outcomes.base import Outcome
from rulegen.model.outcomes.classes import Classes
from rulegen.model.outcomes.quantity import Exposure, Quantity
from rulegen.model.outcomes.rate import Rate


def objective_for(outcome: Outcome, whole: Array, steps: Sequence[float]) -> Objective:
    kinds: dict[type[Outcome], Callable[..., Objective]] = {
        Classes: ClassObjective,
        Rate: RateObjective,
        Quantity: QuantityObjective,
        Exposure: ExposureObjective,
    }
    return kinds[type(outcome)](outcome, whole, steps)
