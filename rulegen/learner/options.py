"""What the user said about learning."""

from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.columns import Label

ALGORITHMS = ("auto", "id3", "c45", "cart")


@dataclass(frozen=True)
class Options:
    algorithm: str = "auto"
    simplify: bool = False
    max_depth: int | None = None
    min_leaf: int | None = None
    min_gain: float | None = None
    max_rules: int | None = None
    positive: Label | None = None
    cutoff: float | None = None

    def __post_init__(self) -> None:
        if self.algorithm not in ALGORITHMS:
            raise RulegenError(
                f"--algorithm: {quoted(self.algorithm)} is unknown."
                f" {suggest(str(self.algorithm), ALGORITHMS)}"
            )
        ranges = {"max_depth": 0, "min_leaf": 1, "max_rules": 1, "min_gain": 0.0, "cutoff": 0.0}
        for name, low in ranges.items():
            value, whole = getattr(self, name), isinstance(low, int)
            high = 1 if name == "cutoff" else 2**62
            if value is None:
                continue
            if (
                not isinstance(value, Integral if whole else Real)
                or not low <= float(value) <= high
            ):
                wanted = (
                    "a rate from 0 to 1"
                    if high == 1
                    else f"a {'whole ' * whole}number of {low:g} or more"
                )
                raise RulegenError(
                    f"--{name.replace('_', '-')} needs {wanted}, not {quoted(value)}."
                )
            object.__setattr__(self, name, type(low)(value))  # NumPy's numbers are not JSON
        if self.cutoff is not None and self.positive is None:
            raise RulegenError("--cutoff is a rate of one class. Name it with --positive LABEL.")

    @property
    def bucketed(self) -> bool:
        return self.algorithm == "auto"

    @property
    def given(self) -> dict[str, Any]:
        """As a rule file records them."""
        chosen = {name: value for name, value in asdict(self).items() if value is not None}
        return chosen if self.simplify else {k: v for k, v in chosen.items() if k != "simplify"}
