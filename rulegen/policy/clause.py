"""What the readers of SQL and of decision tables both return."""

from typing import NamedTuple

from rulegen.model.columns.column import Label
from rulegen.model.predicates.regions import NormalForm


class Clause(NamedTuple):
    """A WHEN, or a row of a decision table. Each of its alternatives becomes one rule."""

    alternatives: NormalForm
    then: Label
    origin: str
    name: str = ""
    note: str = ""

    @property
    def is_default(self) -> bool:
        return self.alternatives == [()]
