"""The public `Model`, with the methods that check rules and revise them."""

import os
from typing import TYPE_CHECKING, Any

from rulegen.api.base import BaseModel, Path
from rulegen.emit import captions
from rulegen.errors import RulegenError, option_error
from rulegen.interface import option_name
from rulegen.model.ruleset import RuleSet
from rulegen.options import (
    HOLDOUT,
    SQL_NAMES,
    DatabaseOptions,
    EditOptions,
    EmitOptions,
    ReadOptions,
)
from rulegen.options.checks import held_share, wants_no_holdout
from rulegen.options.keywords import keywords
from rulegen.options.rows import table
from rulegen.rulefile.reader import parse

# Each job is imported when it is first asked for, as start-up is most of a small compile.
# Opening rules and writing them as code must not import NumPy or Arrow.
if TYPE_CHECKING:
    from rulegen.formats.raw import RawTable
    from rulegen.report.diff import Diff
    from rulegen.report.evaluation import EvaluationReport
    from rulegen.report.verification import Verification
    from rulegen.revise.holdout import Division


class Model(BaseModel):
    """A set of rules, which `learn`, `load` and `from_sklearn` return.

    A model never changes: `edit`, `refresh` and `recount` each return a new one.
    """

    def _divided(
        self, data: Any, holdout: Any, reading: ReadOptions
    ) -> "tuple[Division, RawTable, RawTable | None]":
        """Read the rows to count, and any holdout. A share holds out what `learn` would."""
        from rulegen.revise.holdout import Division
        from rulegen.scoring.inputs import read_for

        raw = read_for(self._rule_set, data, reading)
        division = Division.of(self._rule_set, raw, holdout, reading)
        return division, *division.split(raw)

    @keywords(table(ReadOptions), table(DatabaseOptions))
    def evaluate(
        self,
        data: Any,
        target: str | int | None = None,
        *,
        time: str | int | None = None,
        every: str | None = None,
        **given: Any,
    ) -> "EvaluationReport":
        """Score the rules on new rows, and compare each rule with its recorded figures.

        data: The new rows: a path, a data frame or a list of dicts, or a database URL.
        target: The column of true outcomes, if its name differs from the model's target.
        time: A column of dates. With it, the report also has figures for each period.
        every: The period: "day", "week", "month" (the default) or "quarter".
        """
        from rulegen.check import observation
        from rulegen.check.review import review
        from rulegen.check.timeline import Calendar
        from rulegen.report.evaluation import EvaluationReport

        reading, database = self._reading(data, given), DatabaseOptions.of(given)
        rule_set, calendar = self._rule_set, Calendar.of(time, every)
        observed = observation.observe_source(rule_set, data, target, reading, database, calendar)
        return EvaluationReport(review(observed))

    @keywords(table(ReadOptions))
    def diff(
        self, other: "Model", data: Any = None, all_regions: bool = False, **given: Any
    ) -> "Diff":
        """Report where another model answers differently from this one.

        other: The newer model.
        data: A table on which to count the rows whose answer changes.
        all_regions: Also list the differences that affect no row of `data`.
        """
        from rulegen.check.diff import compare_rules
        from rulegen.report.diff import Diff

        if not isinstance(other, Model):
            raise RulegenError("diff compares two models. Open a rule file with rulegen.load.")
        old, reading = self._rule_set, self._reading(data, given)
        difference = compare_rules(old, other._rule_set)
        if data is not None:
            from rulegen.check.affected import count_on_table
            from rulegen.scoring.inputs import read_for

            difference = count_on_table(difference, read_for(old, data, reading), reading)
        return Diff(difference, (self._file, other._file), all_regions)

    @keywords(table(ReadOptions), HOLDOUT)
    def gains(self, data: Any, at: str, **given: Any) -> list[dict[str, Any]]:
        """Return the best split that each column offers at one place in a tree, best first.

        With a `holdout`, each split also has its gain on the held-out rows.

        data: The table on which splits are scored.
        at: The id of a rule or an inner node, such as "R3" or "N1".
        """
        from rulegen.revise.candidates import candidates_in_table

        reading = self._reading(data, given)
        _, training, held_out = self._divided(data, given.get("holdout"), reading)
        return candidates_in_table(self._rule_set, training, reading, at, held_out)

    @keywords(SQL_NAMES, table(EmitOptions, "as_name"), table(ReadOptions))
    def verify(
        self,
        code: Path | None = None,
        data: Any = None,
        db: str | None = None,
        table: str | None = None,
        **given: Any,
    ) -> "Verification":
        """Execute generated code, and check that it gives the same answers as the rules.

        code: The file of code to execute. The default is newly generated Python and SQL.
        data: A table of real rows to check, in addition to the generated test cases.
        db: The URL of a database in which to run the SQL. Nothing is written to it.
        table: A table in `db` whose rows and column types are also checked.
        """
        from rulegen.check.verify import check_code
        from rulegen.report.verification import Verification

        path = None if code is None else os.fspath(code)
        if path and "\n" in path:
            raise RulegenError("verify takes the name of a file of code. Save the code first.")
        options, reading = EmitOptions.of(given), self._reading(data, given)
        return Verification(check_code(self._rule_set, path, data, db, table, options, reading))

    @keywords(table(ReadOptions), HOLDOUT)
    def recount(self, data: Any, **given: Any) -> "Model":
        """Return a model with the same rules and ids, and with figures counted on `data`.

        data: The table to count. The rows of a `holdout` are counted separately.
        """
        from rulegen.revise.recount import recount

        reading = self._reading(data, given)
        division, training, held_out = self._divided(data, given.get("holdout"), reading)
        rule_set = recount(division.recorded_in(self._rule_set), training, reading)
        return _scored(rule_set, held_out, division)

    @keywords(table(EditOptions), table(ReadOptions), HOLDOUT)
    def edit(self, data: Any = None, **given: Any) -> "Model":
        """Return a new model with these edits. Its `changes` describes them.

        The rows of a `holdout` are used only to score the new model.

        data: The table on which the new rules are counted, and new splits are learned.
        """
        from rulegen.revise.edit import edit

        options, reading = EditOptions.of(given), self._reading(data, given)
        old, holdout = self._rule_set, given.get("holdout")
        if data is None:
            return scored_on_table(edit(old, options, None, reading), holdout, reading)
        division, training, held_out = self._divided(data, holdout, reading)
        old = division.recorded_in(old)
        new = division.after_change(old, edit(old, options, training, reading))
        return _scored(new, held_out, division)

    @keywords(table(ReadOptions), table(DatabaseOptions))
    def refresh(self, data: Any, *, relearn: bool = False, **given: Any) -> "Model":
        """Return a new model that keeps the rules which still hold, and repairs the others.

        The new model's `changes` describes what changed.

        data: The new rows: a table or a database URL.
        relearn: Learn all rules again from `data`, with the options that this model records.
        """
        from rulegen import relearning
        from rulegen.revise.holdout import Division
        from rulegen.revise.refresh import refresh
        from rulegen.revise.rows import new_rows

        reading, database = self._reading(data, given), DatabaseOptions.of(given)
        if relearn:
            difference, unseen = relearning.relearn(self._rule_set, data, reading, database)
            model = Model(difference.new)
            model._unseen, model._relearned = unseen, difference
            if isinstance(data, str | os.PathLike):
                earlier = dict(difference.new.recipe.provenance.reading)
                model._learned_from = os.path.abspath(data), earlier
            return model
        with new_rows(self._rule_set, data, reading, database) as rows:
            refreshed = refresh(self._rule_set, rows)
        return Model(Division(reading).after_change(self._rule_set, refreshed))

    def __repr__(self) -> str:
        return f"<rulegen.Model: {captions.summary(self._rule_set)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """As the rule file, which every later release can open."""
        return _unpickled, (self.emit("json"),)


def scored_on_table(rule_set: RuleSet, holdout: Any, reading: ReadOptions) -> Model:
    """Make a model whose holdout was given without `data`, and so must be a table of its own."""
    if wants_no_holdout(holdout):
        return Model(rule_set)
    from rulegen.revise.holdout import Division, holdout_table

    if held_share(holdout):
        data = option_name("data", placeholder="TABLE")
        raise option_error("holdout", f"a share needs the table to keep it back from. Add {data}.")
    return _scored(rule_set, holdout_table(rule_set, holdout, reading), Division(reading))


def _scored(rule_set: RuleSet, held_out: "RawTable | None", division: "Division") -> Model:
    """Make a model whose listings also show its figures on any holdout."""
    from rulegen.check import observation

    model = Model(rule_set)
    if held_out is not None:
        may_be_seen = division.may_be_seen_by(rule_set)
        model._unseen = observation.held_out(rule_set, held_out, division.reading, may_be_seen)
    return model


def _unpickled(text: str) -> Model:
    return Model(parse(text.encode(), "the pickled model").rule_set)


_unpickled.__module__ = "rulegen.api"  # the name that every release looks for in a pickle
