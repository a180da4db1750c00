"""Questions about the rows of a workbench, as one step's rules divide them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulegen.errors import RulegenError, holding_notes, quoted
from rulegen.formats.output import as_texts
from rulegen.formats.raw import find_column
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.model.columns.column import Column, matching
from rulegen.model.ruleset import RuleSet
from rulegen.revise.candidates import candidates
from rulegen.revise.node_rows import named_node
from rulegen.revise.rows import NewRows, present, with_columns_of
from rulegen.scoring.matches import fired, passing
from rulegen.workbench.steps import Step
from rulegen.workbench.tables import Tables


class Queries(NamedTuple):
    step: Step
    tables: Tables  # of that step

    def gains(self, at: str) -> list[dict[str, Any]]:
        """Return the best split of each usable column at a rule or node, best first."""
        named_node(self.step.rule_set, at, "at")
        tables = self.tables
        rule_set = tables.with_usable_columns(self.step.rule_set)
        with holding_notes():
            columns = present(rule_set, tables.training.names, tables.training.name)
            return candidates(rule_set, *self._rows(rule_set, columns), at)

    def _rows(self, rule_set: RuleSet, columns: Sequence[Column]) -> tuple[NewRows, NewRows | None]:
        training = self.tables.training_rows(rule_set, columns)
        if self.step.on_holdout is None:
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
        rule_set, rows, _ = self.rows_for(self.step.rule_set, [])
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
        rule_set, cells = self.step.rule_set, self.tables.training.cells
        stored = [n for n in cells if n and not matching(n, [rule_set.outcome.target])]
        derived = [
            column.name
            for column in rule_set.columns
            if column.formula and all(matching(name, stored) for name in column.sources)
        ]
        wider, rows, _ = self.rows_for(rule_set, [*stored, *derived])
        read = {profile.column.name for profile in rows.dataset.profiles}
        return [replace(c, seen=rows.dataset.seen(c.name)) for c in wider.columns if c.name in read]
