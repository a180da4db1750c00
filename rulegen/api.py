"""The public functions, and the model that they return."""

import math
import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rulegen import targets
from rulegen.check.opening import open_rules
from rulegen.emit import captions
from rulegen.errors import RulegenError, option_error
from rulegen.files import write_atomically
from rulegen.formats import sources
from rulegen.formats.origin import Origin
from rulegen.interface import how_to, option_name
from rulegen.model.columns.column import Label
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.options import (
    ESTIMATE,
    HOLDOUT,
    IMPORTING,
    ON_UNKNOWN,
    SQL_NAMES,
    ColumnOptions,
    DatabaseOptions,
    EditOptions,
    EmitOptions,
    LearnOptions,
    ReadOptions,
)
from rulegen.options.checks import held_share, wants_no_holdout
from rulegen.options.rows import keywords, table
from rulegen.report.records import RuleRecord, record_of
from rulegen.rulefile.reader import parse

# Each job is imported when it is first asked for, as start-up is most of a small compile.
# Opening rules and writing them as code must not import NumPy or Arrow.
if TYPE_CHECKING:
    from rulegen.check.diff import Difference
    from rulegen.formats.raw import RawTable
    from rulegen.report.diff import Diff
    from rulegen.report.evaluation import EvaluationReport
    from rulegen.report.verification import Verification
    from rulegen.revise.holdout import Division

Path = str | os.PathLike[str]


class Model:
    """Rules from `learn`, `load` or `from_sklearn`."""

    def __init__(self, rule_set: RuleSet) -> None:
        self._rule_set = rule_set
        self._learned_from: tuple[str | None, dict[str, Any]] = None, {}
        self._unseen: Sample | None = None  # the holdout
        self._file = ""  # that it was loaded from
        self._origin: Origin | None = None
        self._relearned: Difference | None = None  # from the rules that gave its options

    @cached_property
    def _rule_records(self) -> list[RuleRecord]:
        return [record_of(rule, self._rule_set) for rule in self._rule_set.rules]

    @cached_property
    def _records(self) -> list[RuleRecord]:
        fallbacks = [record_of(rule, self._rule_set) for rule in self._rule_set.fallbacks]
        return self._rule_records + fallbacks

    @property
    def target(self) -> str:
        return self._rule_set.outcome.target

    @property
    def classes(self) -> list[Label]:
        return list(self._rule_set.outcome.classes)

    @property
    def fingerprint(self) -> str:
        return self._rule_set.fingerprint

    @property
    def rules(self) -> list[RuleRecord]:
        return list(self._rule_records)

    @property
    def fallbacks(self) -> list[RuleRecord]:
        return self._records[len(self._rule_set.rules) :]

    @property
    def changes(self) -> str:
        """The report of the edit or refresh that gave these rules, if one did."""
        from rulegen.report.changes import changes_text
        from rulegen.report.relearning import relearning_text

        return relearning_text(self._relearned) if self._relearned else changes_text(self._rule_set)

    def records(self) -> list[dict[str, Any]]:
        """The rules as dicts, for a data frame. An ordered list's default is the last."""
        return [record._asdict() for record in self._records[: len(self._rule_set.body.listed)]]

    def _reading(self, data: Any, given: dict[str, Any]) -> ReadOptions:
        """The file that it was learned from is read as it was then."""
        path, earlier = self._learned_from
        is_same_file = isinstance(data, str | os.PathLike) and os.path.abspath(data) == path
        return ReadOptions.of(earlier | given if is_same_file else given)

    def _divided(
        self, data: Any, holdout: Any, reading: ReadOptions
    ) -> "tuple[Division, RawTable, RawTable | None]":
        """Read the rows to count, and any holdout. A share holds out what `learn` would."""
        from rulegen.revise.holdout import Division
        from rulegen.scoring.inputs import read_for

        raw = read_for(self._rule_set, data, reading)
        division = Division.of(self._rule_set, raw, holdout, reading)
        return division, *division.split(raw)

    def _with_holdout(self, options: EmitOptions, reading: ReadOptions) -> EmitOptions:
        """Add the figures on the holdout that the options name, or else on the model's own."""
        options = replace(options, unseen=self._unseen)
        if options.holdout is None:
            return options
        from rulegen.check.observation import with_holdout

        return with_holdout(self._rule_set, options, reading)

    @keywords(table(ReadOptions))
    def explain(self, rows: Any, **given: Any) -> list[RuleRecord]:
        """The rule that answers each row of a frame, a file or a list of dicts."""
        from rulegen.check import observation
        from rulegen.scoring.inputs import read_for

        reading = replace(self._reading(rows, given), every_row=True)
        if not len(raw := read_for(self._rule_set, rows, reading)):
            return []
        return [self._records[j] for j in observation.answer(self._rule_set, raw, reading).tolist()]

    @keywords(table(ReadOptions))
    def predict(self, rows: Any, **given: Any) -> list[Label]:
        """The label for each row."""
        return [rule.then for rule in self.explain(rows, **given)]

    @keywords(table(ReadOptions))
    def predict_proba(self, rows: Any, **given: Any) -> list[dict[Label, float]]:
        """For each row, the share of each class among the rows of its rule."""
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
        """Write the rules in one format, by default the listing. Excel is bytes, the rest text."""
        options = EmitOptions.of(given)
        [target] = targets.choose(to, [None], options)
        options = self._with_holdout(options, self._reading(options.holdout, {}))
        return target.write(self._rule_set, options)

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
        """Scores on new rows, and each rule then and now, as `rulegen evaluate` gives them.

        With the column `time`, it also gives the decisions of each month, or of `every` period.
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
        """Where `other` answers differently, and with `data`, for how many rows."""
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
        """The best split that each column offers at a rule or an inner node, best first.

        With a `holdout`, each also has its gain on those rows.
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
        """Execute a file of code, by default fresh ones, and compare it with the rules."""
        from rulegen.check.verify import check_code
        from rulegen.report.verification import Verification

        path = None if code is None else os.fspath(code)
        options, reading = EmitOptions.of(given), self._reading(data, given)
        return Verification(check_code(self._rule_set, path, data, db, table, options, reading))

    @keywords(table(ReadOptions), HOLDOUT)
    def recount(self, data: Any, **given: Any) -> "Model":
        """The same rules and ids, with the figures of these rows, less any `holdout`."""
        from rulegen.revise.recount import recount

        reading = self._reading(data, given)
        division, training, held_out = self._divided(data, given.get("holdout"), reading)
        rule_set = recount(division.recorded_in(self._rule_set), training, reading)
        return _scored(rule_set, held_out, division)

    @keywords(table(EditOptions), table(ReadOptions), HOLDOUT)
    def edit(self, data: Any = None, **given: Any) -> "Model":
        """Make a new model with these edits, recounted on any `data`. `changes` reports them.

        The rows of a `holdout` are neither learned from nor counted. The model is scored on them.
        """
        from rulegen.revise.edit import edit

        options, reading = EditOptions.of(given), self._reading(data, given)
        old, holdout = self._rule_set, given.get("holdout")
        if data is None:
            return _scored_on_table(edit(old, options, None, reading), holdout, reading)
        division, training, held_out = self._divided(data, holdout, reading)
        old = division.recorded_in(old)
        new = division.after_change(old, edit(old, options, training, reading))
        return _scored(new, held_out, division)

    @keywords(table(ReadOptions), table(DatabaseOptions))
    def refresh(self, data: Any, *, relearn: bool = False, **given: Any) -> "Model":
        """Make a new model, changed only where new rows demand it. `changes` says where.

        With `relearn`, learn afresh from `data` with the options that these rules record.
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

    def save(self, path: Path) -> None:
        """Write the JSON rule file, which `load` reads."""
        write_atomically({path: [self.emit("json").encode()]})

    def __repr__(self) -> str:
        return f"<rulegen.Model: {captions.summary(self._rule_set)}>"

    def __str__(self) -> str:
        return str(self.emit())

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the page's styles and scripts leave the notebook alone."""
        from html import escape

        style = "width:100%;height:40rem;border:0"
        shown = f'sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.emit("html"))}"'
        return f'<iframe title="Rules" {shown}></iframe>'

    def __reduce__(self) -> tuple[Any, ...]:
        """As the rule file, which every later release can open."""
        return _unpickled, (self.emit("json"),)


def _scored_on_table(rule_set: RuleSet, holdout: Any, reading: ReadOptions) -> Model:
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


@keywords(
    *map(table, (LearnOptions, ColumnOptions, ReadOptions, DatabaseOptions)),
    ON_UNKNOWN,
    HOLDOUT,
    ESTIMATE,
)
def learn(
    source: Any,
    target: str | int | None = None,
    algorithm: str = "auto",
    simplify: bool = False,
    **given: Any,
) -> Model:
    """Learn rules from a file, a data frame, a list of dicts or a database URL.

    The options are those of `rulegen compile`.
    """
    from rulegen.learning import Learning

    if isinstance(given.get("start_from"), Model):
        given["start_from"] = given["start_from"]._rule_set
    learning = Learning.of(given | {"target": target, "algorithm": algorithm, "simplify": simplify})
    rule_set, unseen = learning.run(source)
    model = Model(rule_set)
    model._unseen = unseen
    if isinstance(source, str | os.PathLike):
        model._learned_from = os.path.abspath(source), learning.reading.given
    return model


@keywords(IMPORTING, table(ReadOptions), HOLDOUT)
def load(path: Path | sources.File, data: Any = None, **given: Any) -> Model:
    """Open a rule file, and recount it on any `data`. With `data`, `path` may be a policy.

    A policy is an SQL CASE or a decision table. The options are those of `rulegen compile`.
    """
    file, holdout = sources.open_file(path), given.get("holdout")
    if data is not None and not file.holds_rules:
        return _imported(file, data, given)
    model = Model(open_rules(file, will_recount=data is not None))
    for name in (name for name in IMPORTING if given.get(name) not in (None, ())):
        raise RulegenError(
            f"{option_name(name)} is for importing a policy, but {file.name} is a rule file.", name
        )
    reading = ReadOptions.of(given)
    if data is not None:
        model = model.recount(data, holdout=holdout, **reading.given)
    else:
        model = _scored_on_table(model._rule_set, holdout, reading)
        model._file = file.name
    model._origin = Origin.of(file, data, {})
    return model


def _imported(file: sources.File, data: Any, given: dict[str, Any]) -> Model:
    from rulegen.policy.importing import import_policy, options_of_reading

    policy_options, reading = options_of_reading(file, given)
    if wants_no_holdout(holdout := given.get("holdout")):
        model = Model(import_policy(file, data, given))
    else:
        # Which rows are kept back depends on the rules' target, so they first read every row.
        raw = sources.read(data, reading)
        model = Model(import_policy(file, raw, given))
        model = model.recount(raw, holdout=holdout, **reading.given)
    options = {name: given[name] for name in IMPORTING if name in given} | policy_options.given
    model._origin = Origin.of(file, data, options)
    return model
