"""The entries of a rule set's history. The code that makes a change records its entry."""

from dataclasses import dataclass
from typing import ClassVar

from rulegen.model.columns.column import Label
from rulegen.model.history.edits import Move
from rulegen.model.predicates.conditions import Condition
from rulegen.model.predicates.regions import Region


@dataclass(frozen=True)
class PartEvent:
    """Something that was done to one rule or node."""

    id: str

    locks_answer: ClassVar[bool] = False  # a refresh may then not change the rule's answer


@dataclass(frozen=True)
class ThresholdMoved(PartEvent):
    move: Move


@dataclass(frozen=True)
class AnswerGiven(PartEvent):
    before: Label  # the same as the present answer, if the person only confirmed that

    locks_answer = True


@dataclass(frozen=True)
class ChangedByHand(PartEvent):
    """A person wrote or changed this rule in the file."""

    locks_answer = True


@dataclass(frozen=True)
class EditUpheld(PartEvent):
    """A refresh added this rule, so that some rows keep the answer that an edit gave them."""

    locks_answer = True


@dataclass(frozen=True)
class Imported(PartEvent):
    origin: str  # where the rule stood in the policy, such as "line 12"

    locks_answer = True


@dataclass(frozen=True)
class SplitChosen(PartEvent):
    """A person chose this node's split, or that it has none."""


@dataclass(frozen=True)
class RowsDecided:
    """An edit gave these rows another answer, though it locked the answer of no rule."""

    region: Region


@dataclass(frozen=True)
class RemovedByHand:
    """A rule of the tree, as it was before a person changed or deleted it in the file."""

    when: tuple[Condition, ...]
    then: Label


@dataclass(frozen=True)
class RuleDropped:
    """A person dropped a rule that was learned or imported."""

    rule_id: str


@dataclass(frozen=True)
class FileEdited:
    """A person edited the rule file by hand."""


Event = PartEvent | RowsDecided | RemovedByHand | RuleDropped | FileEdited
