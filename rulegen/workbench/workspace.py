"""A table in memory, and the steps that have shaped its rules."""

from collections.abc import Collection, Mapping, Sequence, Sized
from copy import deepcopy
from dataclasses import replace
from threading import RLock
from typing import Any

from rulegen.api import Model
from rulegen.db.urls import is_database
from rulegen.errors import RulegenError, holding_notes, option_error, progress
from rulegen.formats import sources
from rulegen.interface import option_name
from rulegen.learner.data.recent import Recent
from rulegen.learning import Learning
from rulegen.model.columns.column import Column
from rulegen.model.ruleset import RuleSet
from rulegen.options import HOLDOUT, IMPORTING, DatabaseOptions, ReadOptions
from rulegen.options.rows import table
from rulegen.revise.holdout import recorded_share
from rulegen.revise.rows import NewRows
from rulegen.scoring.inputs import read_for
from rulegen.workbench.queries import Queries
from rulegen.workbench.step_making import (
    edited_step,
    learned_step,
    noting_new_holdout,
    opened_step,
    with_positive,
)
from rulegen.workbench.steps import Step
from rulegen.workbench.tables import Tables

# The options that apply to rules which are opened, not learned.
OPENING = table(ReadOptions) | HOLDOUT
# Those that divide a file into cells, which is done only once.
LAYOUT = set(table(ReadOptions)) - {"date_format", "decimal"}


class Workspace:
    """Callers hold its `lock`, except for `learned`, which may run beside the other methods."""

    def __init__(self, data: Any, rules: Model | None, options: Mapping[str, Any]) -> None:
        options = _without_empty(options)
        if is_database(data, DatabaseOptions.of(options)):
            raise RulegenError(
                "The workbench holds its table in memory, so it cannot use a database. Export the"
                " table, or a sample of it, as CSV or Parquet, and open that."
            )
        reading = ReadOptions.of(options)
        if rules is None:
            Learning.of(options)  # so that a bad option is refused before the table is read
        else:
            if not isinstance(rules, Model):
                raise option_error(
                    "rules", "give a Model. Open a rule file or a policy with rulegen.load."
                )
            # A policy's options of importing are recorded, so that a command can repeat it.
            check_opening_options(options, IMPORTING if rules._rule_set.is_imported else ())
            reading = rules._reading(data, options)
            if share := recorded_share(rules._rule_set):
                options.setdefault("holdout", share)
        if "holdout" in options:
            options["holdout"] = _snapshot(options["holdout"])
        # Reading copies the cells of a list, but shares those of a frame.
        rows = data if isinstance(data, list) else _snapshot(data)
        progress("reading")
        with holding_notes() as held:
            if rules is None:
                self.raw = sources.read(rows, reading)
            else:
                self.raw = read_for(rules._rule_set, rows, reading)
        self._layout = {name: options[name] for name in LAYOUT if name in options}
        self.source, self.source_name = data, self.raw.name
        self._tables: Tables | None = None
        # The rows that the latest learning or opening left ready for use. No other thread touches
        # them until that has finished.
        self._prepared: Tables | None = None
        if rules is None:
            first = self.learned(options)
        else:
            first, self._prepared = opened_step(self.raw, rules, options, reading)
        self.steps = [replace(first, notes=[*(line.message for line in held), *first.notes])]
        self.position = self.version = 0
        self.lock = RLock()
        self._gains = Recent[list[dict[str, Any]]](50)

    @property
    def current(self) -> Step:
        return self.steps[self.position]

    @property
    def opened(self) -> Model | None:
        """The rules that the current step was opened from, or else those of the first step."""
        return self.steps[self.last_start].opened or self.steps[0].opened

    @property
    def last_start(self) -> int:
        """The position of the learning or opening that the current step's edits started from."""
        return self.start_of(self.position)

    def start_of(self, position: int) -> int:
        return max(j for j in range(position + 1) if not self.steps[j].edits)

    @property
    def tables(self) -> Tables:
        """The training rows and the holdout of the current step."""
        division = self.current.division
        if not (self._tables and self._tables.division is division):
            prepared = self._prepared
            if prepared and prepared.division is division:
                self._tables = prepared
            else:
                self._tables = Tables.of(self.raw, division)
                with holding_notes():  # they were given when the step was made
                    self._tables.prepare(self.current.rule_set)
        return self._tables

    def push(self, step: Step) -> None:
        """Make this the current step. Any steps that were undone are dropped."""
        self.steps[self.position + 1 :] = [noting_new_holdout(step, self.current)]
        self.go_to(len(self.steps) - 1)

    def go_to(self, position: int) -> None:
        if not 0 <= position < len(self.steps):
            raise RulegenError(f"There is no step {position}. The last is {len(self.steps) - 1}.")
        self.position = position
        self.version += 1

    def undo(self) -> None:
        if not self.position:
            raise RulegenError("There is nothing to undo.")
        self.go_to(self.position - 1)

    def redo(self) -> None:
        if self.position == len(self.steps) - 1:
            raise RulegenError("There is nothing to redo.")
        self.go_to(self.position + 1)

    def edit(self, edits: Mapping[str, Any]) -> None:
        self.push(self.preview(edits))

    def preview(self, edits: Mapping[str, Any]) -> Step:
        """Return the step that these edits would give, and change nothing."""
        return edited_step(self.current, self.tables, _without_empty(edits))

    def edits_before(self, position: int) -> list[Mapping[str, Any]]:
        """Return the edits that lead from the last learning or opening to this step."""
        start, *later = self.steps[self.start_of(position) : position + 1]
        return [*start.repeated_edits, *(step.edits for step in later)]

    def reopened(self, changes: Mapping[str, Any]) -> Step:
        """Open the rules with another `positive` or `holdout`, and repeat the edits since.

        None removes the option. It returns the step, and changes nothing.
        """
        start = self.steps[self.last_start]
        if not start.opened:
            raise RulegenError("These rules were learned here. Learn them again instead.")
        rules, options = start.opened, _without_empty({**start.options, **changes})
        check_opening_options(options, IMPORTING)
        if "positive" in changes:
            rules = with_positive(rules, self.raw, changes["positive"], start.division.reading)
        step, tables = opened_step(self.raw, rules, options, start.division.reading)
        first, edits = step, self.edits_before(self.position)
        for each in edits:
            try:
                step = edited_step(step, tables, each)
            except RulegenError as error:
                message = f"Your edits cannot all be made again with these options. {error}"
                raise RulegenError(message, next(iter(changes), None)) from None
        self._prepared = tables
        return replace(step, edits={}, notes=first.notes, opened=rules, repeated_edits=edits)

    def learned(self, options: Mapping[str, Any]) -> Step:
        """Learn from the table with these keywords of `learn`, and change nothing."""
        options = self._layout | _without_empty(options)
        for name in LAYOUT.intersection(ReadOptions.of(options).given):
            if options[name] != self._layout.get(name):
                raise option_error(name, "the table has been read. Open it again with this option.")
        step, self._prepared = learned_step(self.raw, options)
        return step

    @property
    def _queries(self) -> Queries:
        return Queries(self.current, self.tables)

    def gains(self, at: str) -> list[dict[str, Any]]:
        return deepcopy(self._gains.get((self.current, at), lambda: self._queries.gains(at)))

    def rows_for(
        self, rule_set: RuleSet, column_names: Sequence[str]
    ) -> tuple[RuleSet, NewRows, NewRows | None]:
        return self._queries.rows_for(rule_set, column_names)

    def sample(self, at: str, count: int) -> tuple[list[str], list[list[str]]]:
        return self._queries.sample(at, count)

    def table_columns(self) -> list[Column]:
        return self._queries.table_columns()


def _snapshot(table: Any) -> Any:
    """Copy a frame, whose owner may change it later. A path or a share is returned as it is."""
    return deepcopy(table) if isinstance(table, Sized) else table


def _without_empty(options: Mapping[str, Any]) -> dict[str, Any]:
    def is_given(value: Any) -> bool:
        return value is not None and not (isinstance(value, list | tuple) and not value)

    return {name: value for name, value in options.items() if is_given(value)}


def check_opening_options(options: Mapping[str, Any], also_allowed: Collection[str] = ()) -> None:
    """Refuse the options that do not apply to rules which are opened."""
    allowed = {*OPENING, *also_allowed}
    for name, value in _without_empty(options).items():
        is_default = value is False or (name == "algorithm" and value == "auto")
        if name not in allowed and not is_default:
            raise RulegenError(
                f"{option_name(name)} is for learning, but these rules are opened as they are."
                " Leave it out.",
                name,
            )
