"""A table in memory, and the steps that have shaped its rules."""

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from threading import RLock
from typing import Any

import numpy as np

from rulegen.api import Model
from rulegen.db.urls import is_database
from rulegen.errors import RulegenError, holding_notes, option_error, progress, quoted
from rulegen.formats import sources
from rulegen.formats.output import as_texts
from rulegen.formats.raw import find_column
from rulegen.interface import option_name
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.learner.data.recent import Recent
from rulegen.learning import Learning
from rulegen.model.columns.column import Column, matching
from rulegen.model.ruleset import RuleSet
from rulegen.options import HOLDOUT, IMPORTING, DatabaseOptions, EditOptions, ReadOptions
from rulegen.options.checks import held_share
from rulegen.options.rows import table
from rulegen.revise.candidates import candidates
from rulegen.revise.edit import edit
from rulegen.revise.holdout import holdout_table, is_none, kept_back_for
from rulegen.revise.node_rows import find_node
from rulegen.revise.recount import recount
from rulegen.revise.rows import NewRows, present, with_columns_of
from rulegen.scoring.inputs import read_for
from rulegen.scoring.matches import fired, passing
from rulegen.table.verdicts import recording_verdicts
from rulegen.workbench.steps import Step
from rulegen.workbench.tables import Division, Tables

# The options that apply to rules which are opened, not learned.
OPENING = table(ReadOptions) | HOLDOUT
# Those that divide a file into cells, which is done only once.
LAYOUT = set(table(ReadOptions)) - {"date_format", "decimal"}


class Workspace:
    """Callers hold its `lock`, except for `learned`, which may run beside the other methods."""

    def __init__(self, data: Any, rules: Model | None, options: Mapping[str, Any]) -> None:
        options = _without_defaults(options)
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
            refuse_learning(options, IMPORTING if rules._rule_set.is_imported else ())
            reading = rules._reading(data, options)
        progress("reading")
        with holding_notes() as held:
            if rules is None:
                self.raw = sources.read(data, reading)
            else:
                self.raw = read_for(rules._rule_set, data, reading)
        self._layout = {name: options[name] for name in LAYOUT if name in options}
        self.source, self.opened, self.source_name = data, rules, self.raw.name
        self._tables: Tables | None = None
        # Those of the latest learning. No other thread touches them until that has finished.
        self._prepared: Tables | None = None
        first = self.learned(options) if rules is None else self._opened(rules, options, reading)
        self.steps = [replace(first, notes=[*(line.message for line in held), *first.notes])]
        self.position = self.version = 0
        self.lock = RLock()
        self._gains = Recent[list[dict[str, Any]]](50)

    @property
    def current(self) -> Step:
        return self.steps[self.position]

    @property
    def last_start(self) -> int:
        """The position of the learning or opening that the current step's edits started from."""
        return max(j for j in range(self.position + 1) if not self.steps[j].edits)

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
        self.steps[self.position + 1 :] = [step]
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
        for name in edits.keys() - table(EditOptions).keys():
            raise RulegenError(f"{quoted(name)} is no edit.")
        options, step, tables = EditOptions.of(edits), self.current, self.tables
        if not options.given:
            raise RulegenError(f"Give an edit, such as {option_name('split')}.")
        with holding_notes() as held:
            rule_set = edit(step.rule_set, options, tables.training, tables.division.reading)
            on_holdout, unseen = tables.on_holdout(rule_set)
        notes = list(dict.fromkeys(line.message for line in held))
        edits = _without_defaults(edits)
        return Step(
            rule_set, on_holdout, unseen, step.options, edits, notes, step.division, step.verdicts
        )

    def learned(self, options: Mapping[str, Any]) -> Step:
        """Learn from the table with these keywords of `learn`, and change nothing."""
        options = self._layout | _without_defaults(options)
        for name in LAYOUT.intersection(ReadOptions.of(options).given):
            if options[name] != self._layout.get(name):
                raise option_error(name, "the table has been read. Open it again with this option.")
        given = options
        if isinstance(given.get("start_from"), Model):
            given = given | {"start_from": given["start_from"]._rule_set}
        learning = Learning.of(given)
        with holding_notes() as held, recording_verdicts() as verdicts:
            kept = learning.kept_back(self.raw)
            rule_set, _ = learning.from_table(self.raw, kept)
            if kept:
                division = Division.keeping_back(kept.rows, learning.reading)
            else:
                division = _division(rule_set, learning.holdout, learning.reading)
            tables = Tables.of(self.raw, division)
            with holding_notes():  # learning has given them
                tables.prepare(rule_set)
            on_holdout, unseen = tables.on_holdout(rule_set)
        self._prepared = tables
        notes = list(dict.fromkeys(line.message for line in held))
        return Step(rule_set, on_holdout, unseen, options, {}, notes, division, verdicts)

    def _opened(self, rules: Model, options: Mapping[str, Any], reading: ReadOptions) -> Step:
        rule_set, holdout = rules._rule_set, options.get("holdout")
        with holding_notes() as held:
            if not is_none(holdout) and (share := held_share(holdout)):
                is_held_out = kept_back_for(rule_set, self.raw, share, reading)
                division = Division.keeping_back(is_held_out, reading)
            else:
                division = _division(rule_set, holdout, reading)
            tables = self._tables = Tables.of(self.raw, division)
            rule_set = recount(rule_set, tables.training, reading)
            tables.prepare(rule_set)
            on_holdout, unseen = tables.on_holdout(rule_set)
        notes = list(dict.fromkeys(line.message for line in held))
        return Step(rule_set, on_holdout, unseen, options, {}, notes, division)

    def gains(self, at: str) -> list[dict[str, Any]]:
        """Return the best split of each usable column at a rule or node, best first."""
        return deepcopy(self._gains.get((self.current, at), partial(self._candidates, at)))

    def _candidates(self, at: str) -> list[dict[str, Any]]:
        find_node(self.current.rule_set, at, "at")
        tables = self.tables
        rule_set = tables.with_usable_columns(self.current.rule_set)
        with holding_notes():
            columns = present(rule_set, tables.training.names, tables.training.name)
            return candidates(rule_set, *self._rows(rule_set, columns), at)

    def _rows(self, rule_set: RuleSet, columns: Sequence[Column]) -> tuple[NewRows, NewRows | None]:
        training = self.tables.training_rows(rule_set, columns)
        if self.current.on_holdout is None:
            return training, None
        return training, self.tables.holdout_rows(rule_set, columns)

    def rows_for(
        self, rule_set: RuleSet, column_names: Sequence[str]
    ) -> tuple[RuleSet, NewRows, NewRows | None]:
        """Return the rules with these columns too, and the training rows and holdout for them."""
        division, training, _ = self.tables
        with holding_notes():
            wider = with_columns_of(rule_set, training, division.reading, column_names)
            columns = list(wider.used)
            for name in column_names:
                if name not in wider.column and matching(name, [rule_set.outcome.target]):
                    raise RulegenError(f"{quoted(name)} is the target, so no rule can test it.")
                columns.append(wider.column[find_column(name, list(wider.column), training.name)])
            return wider, *self._rows(wider, columns)

    def sample(self, at: str, count: int) -> tuple[list[str], list[list[str]]]:
        """Return the column names, and training rows that reach a rule or node, as text."""
        rule_set, rows, _ = self.rows_for(self.current.rule_set, [])
        assert isinstance(rows.dataset, MemoryDataset)
        encoded, tree = rows.dataset.table.all_rows, rule_set.tree
        positions = fired(rule_set, encoded.feature, len(encoded))
        if tree and at in tree.node:
            in_tree = np.flatnonzero(positions >= len(tree.added))
            reaching = passing(encoded.feature, tree.node[at].when, in_tree)
        else:
            rule = rule_set.find(at, "at")
            reaching = np.flatnonzero(positions == rule_set.all_rules.index(rule))
        # Evenly spaced, so that a sorted file does not show only its first rows.
        chosen = reaching[np.linspace(0, len(reaching) - 1, min(count, len(reaching))).astype(int)]
        raw = self.tables.training
        in_file = raw.lines.searchsorted(encoded.keys["line"][chosen])
        columns = [as_texts(cells.take(in_file)).to_pylist() for _, cells in raw.originals]
        return raw.names, [[cell or "" for cell in row] for row in zip(*columns)]

    def table_columns(self) -> list[Column]:
        """Return the columns that a rule may test. `seen.values` has each one's categories."""
        rule_set = self.current.rule_set
        stored = [n for n in self.raw.cells if n and not matching(n, [rule_set.outcome.target])]
        derived = [
            column.name
            for column in rule_set.columns
            if column.formula and all(matching(name, stored) for name in column.sources)
        ]
        wider, rows, _ = self.rows_for(rule_set, [*stored, *derived])
        read = {profile.column.name for profile in rows.dataset.profiles}
        return [replace(c, seen=rows.dataset.seen(c.name)) for c in wider.columns if c.name in read]


def _without_defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    def is_given(value: Any) -> bool:
        return value is not None and not (isinstance(value, list | tuple) and not value)

    return {name: value for name, value in options.items() if is_given(value)}


def refuse_learning(options: Mapping[str, Any], also_allowed: Collection[str] = ()) -> None:
    """Refuse the options that do not apply to rules which are opened."""
    allowed = {*OPENING, *also_allowed}
    for name, value in _without_defaults(options).items():
        is_default = value is False or (name == "algorithm" and value == "auto")
        if name not in allowed and not is_default:
            raise RulegenError(
                f"{option_name(name)} is for learning, but these rules are opened as they are."
                " Leave it out.",
                name,
            )


def _division(rule_set: RuleSet, holdout: Any, reading: ReadOptions) -> Division:
    """Train on the whole table, with no holdout or with one that is a table of its own."""
    if is_none(holdout):
        return Division(reading)
    return Division(reading, other_table=holdout_table(rule_set, holdout, reading))
