"""What `Model.verify` returns."""

from dataclasses import dataclass

from rulegen.check.execution import Verdict


@dataclass(frozen=True, repr=False)
class Verification:
    """Prints as the report of `verify`."""

    verdicts: list[Verdict]

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)

    def __repr__(self) -> str:
        return "".join(map(str, self.verdicts))
