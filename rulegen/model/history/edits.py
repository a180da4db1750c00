"""What a person can do to approved rules. `revise.requests` reads these from text."""

from typing import Any, NamedTuple

from rulegen.model.columns.column import Label
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.thresholds import as_strict


class Move(NamedTuple):
    """Shift a threshold, wherever it stands. The ends are as a listing shows them."""

    column: str
    old: Any
    new: Any

    def placed(self, test: Condition) -> bool:
        """Whether this test has the threshold where the move left it."""
        bounds = test.above, test.up_to
        return test.column == self.column and self.new in (*bounds, *map(as_strict, bounds))


class Answer(NamedTuple):
    rule: str
    then: Label


class Add(NamedTuple):
    when: tuple[Condition, ...]
    then: Label
    place: int = 0  # among the added rules


class Drop(NamedTuple):
    rule: str


class Split(NamedTuple):
    rule: str  # or an inner node, as in `Grow` and `Merge`
    column: str
    at: str | None = None  # the cuts, or the groups of values. Without it, the best split.


class Grow(NamedTuple):
    rule: str


class Merge(NamedTuple):
    rules: tuple[str, ...]


class Name(NamedTuple):
    rule: str
    text: str


class Note(NamedTuple):
    rule: str
    text: str


class Settings(NamedTuple):
    """What an edit can set for all rules at once. Each is None where it is not set."""

    cutoff: float | None = None
    on_unknown: Label | None = None


Edit = Move | Answer | Add | Drop | Split | Grow | Merge | Name | Note
