"""The part of `Model` that lists its rules, answers rows and writes code."""

import math
import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rulegen import targets
from rulegen.errors import RulegenError
from rulegen.files import write_atomically
from rulegen.formats.origin import Origin
from rulegen.interface import how_to
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions, ReadOptions
from rulegen.options.keywords import keywords
from rulegen.options.rows import table
from rulegen.report.records import RuleRecord, record_of

# Each job is imported when it is first asked for, as start-up is most of a small compile.
# Opening rules and writing them as code must not import NumPy or Arrow.
if TYPE_CHECKING:
    from rulegen.check.diff import Difference

Path = str | os.PathLike[str]


class BaseModel:
    """Rules, and what is known about where they came from."""

    def __init__(self, rule_set: RuleSet) -> None:
        self._rule_set = rule_set
        self._learned_from: tuple[str | None, dict[str, Any]] = None, {}
        self._unseen: Sample | None = None  # the holdout
        self._file = ""  # the name of the rule file that it was loaded from
        self._origin: Origin | None = None
        self._relearned: Difference | None = None  # what `relearn` changed

    @cached_property
    def _rule_records(self) -> list[RuleRecord]:
        return [record_of(rule, self._rule_set) for rule in self._rule_set.rules]

    @cached_property
    def _records(self) -> list[RuleRecord]:
        fallbacks = [record_of(rule, self._rule_set) for rule in self._rule_set.fallbacks]
        return self._rule_records + fallbacks

    @property
    def target(self) -> str:
        """The name of the column that the rules predict."""
        return self._rule_set.outcome.target

    @property
    def classes(self) -> list[Label]:
        """The classes of the target. The list is empty if the rules predict a quantity."""
        return list(self._rule_set.outcome.classes)

    @property
    def fingerprint(self) -> str:
        """A short code that identifies the rules. Generated code and reports also show it."""
        return self._rule_set.fingerprint

    @property
    def rules(self) -> list[RuleRecord]:
        """The rules as named tuples, each with its conditions, answer and figures."""
        return list(self._rule_records)

    @property
    def fallbacks(self) -> list[RuleRecord]:
        """The rules that answer a row which fits no other rule, such as one with a new value."""
        return self._records[len(self._rule_set.rules) :]

    @property
    def changes(self) -> str:
        """The report of the edit or refresh that produced these rules, if there was one."""
        from rulegen.report.changes import changes_text
        from rulegen.report.relearning import relearning_text

        return relearning_text(self._relearned) if self._relearned else changes_text(self._rule_set)

    def records(self) -> list[dict[str, Any]]:
        """Return the rules as dicts, for a data frame. An ordered list's default comes last."""
        return [record._asdict() for record in self._records[: len(self._rule_set.body.listed)]]

    def _reading(self, data: Any, given: dict[str, Any]) -> ReadOptions:
        """The file that it was learned from is read as it was then."""
        path, earlier = self._learned_from
        is_same_file = isinstance(data, str | os.PathLike) and os.path.abspath(data) == path
        return ReadOptions.of(earlier | given if is_same_file else given)

    def _with_holdout(self, options: EmitOptions, reading: ReadOptions) -> EmitOptions:
        """Add the figures on the holdout that the options name, or else on the model's own."""
        options = replace(options, unseen=self._unseen)
        if options.holdout is None:
            return options
        from rulegen.check.observation import with_holdout

        return with_holdout(self._rule_set, options, reading)

    @keywords(table(ReadOptions))
    def explain(self, rows: Any, **given: Any) -> list[RuleRecord]:
        """Return the rule that answers each row.

        rows: The table to answer: a path, a data frame or a list of dicts.
        """
        from rulegen.check import observation
        from rulegen.scoring.inputs import read_for

        reading = replace(self._reading(rows, given), every_row=True)
        if not len(raw := read_for(self._rule_set, rows, reading)):
            return []
        return [self._records[j] for j in observation.answer(self._rule_set, raw, reading).tolist()]

    @keywords(table(ReadOptions))
    def predict(self, rows: Any, **given: Any) -> list[Label]:
        """Return the answer for each row.

        rows: The table to answer: a path, a data frame or a list of dicts.
        """
        return [rule.then for rule in self.explain(rows, **given)]

    @keywords(table(ReadOptions))
    def predict_proba(self, rows: Any, **given: Any) -> list[dict[Label, float]]:
        """Return, for each row, the share of each class among the rows of its rule.

        rows: The table to answer: a path, a data frame or a list of dicts.
        """
        if not self.classes:
            raise RulegenError("These rules predict a quantity, so use predict or explain.")

        def shares(rule: RuleRecord) -> dict[Label, float]:
            if rule.unlabelled and not any(rule.counts or ()):  # its outcome is unknown
                return dict.fromkeys(self.classes, math.nan)
            if not rule.counts or not any(rule.counts):
                raise RulegenError(
                    f"{rule.id} has no counted rows. Recount with: {how_to('recount')}"
                )
            sizes = rule.weights or rule.counts
            return {label: size / sum(sizes) for label, size in zip(self.classes, sizes)}

        rules = self.explain(rows, **given)
        by_id = {rule.id: rule for rule in rules}
        shares_by_id = {rule_id: shares(rule) for rule_id, rule in by_id.items()}
        return [shares_by_id[rule.id].copy() for rule in rules]

    @keywords(table(EmitOptions))
    def emit(self, to: str | None = None, **given: Any) -> Any:
        """Return the rules as code or as a report. Excel is bytes, and the others are text.

        to: The format, such as "python", "sql" or "html". The default is the text listing.
        """
        options = EmitOptions.of(given)
        [target] = targets.choose(to, [None], options)
        options = self._with_holdout(options, self._reading(options.holdout, {}))
        return target.write(self._rule_set, options)

    def save(self, path: Path) -> None:
        """Write the JSON rule file, which `rulegen.load` opens.

        path: The file to write. An existing file is replaced.
        """
        write_atomically({path: [self.emit("json").encode()]})

    def __str__(self) -> str:
        return str(self.emit())

    def _repr_html_(self) -> str:
        from rulegen.report import notebook, plain

        blocks = plain.brief(self._rule_set, EmitOptions(unseen=self._unseen))
        hint = 'print(model) lists all the rules, and model.emit("html") returns the whole page.'
        return notebook.html(blocks, hint)
