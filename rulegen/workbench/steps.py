"""One state of the rules in a workbench, with its figures on the training rows and the holdout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rulegen.api import Model
from rulegen.check.findings import Finding, find_faults
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.revise.holdout import Division
from rulegen.table.column_status import ColumnStatus


@dataclass(frozen=True, eq=False)
class Step:
    """It holds rules and figures, but no rows, so a long history takes little memory."""

    rule_set: RuleSet  # counted on the training rows
    on_holdout: RuleSet | None  # the same rules and ids, counted on the holdout
    unseen: Sample | None  # the holdout, in the form that listings and the scorecard take
    options: Mapping[str, Any]  # the keywords of `learn`, or of `load`, that are in force
    edits: Mapping[str, Any]  # the keywords of `Model.edit`; empty if it was learned or opened
    notes: Sequence[str]  # what rulegen said while making it
    division: Division = field(repr=False)  # which rows are held out
    column_statuses: Mapping[str, ColumnStatus] = field(default_factory=dict)  # from learning
    opened: Model | None = None  # the rules as they were opened, in the step that opened them
    # Where they were opened again with other options, the earlier edits that this step repeats.
    repeated_edits: Sequence[Mapping[str, Any]] = ()

    @property
    def was_learned(self) -> bool:
        """Whether the rules come from learning here, perhaps with edits, and were not opened."""
        return bool(self.column_statuses)  # only learning gives any, and the target always has one

    @property
    def sides(self) -> dict[str, RuleSet]:
        """The rules as counted on "Training", and then on "Holdout" if there is one."""
        sides = {"Training": self.rule_set, "Holdout": self.on_holdout}
        return {name: rule_set for name, rule_set in sides.items() if rule_set}

    @cached_property
    def faults(self) -> Sequence[Finding]:
        """The audit's findings. They are cached, as their proofs are slow in a long list."""
        return find_faults(self.rule_set)

    @cached_property
    def model(self) -> Model:
        model = Model(self.rule_set)
        model._unseen = self.unseen
        return model
