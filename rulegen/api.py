"""The public functions, and the model that they return."""

import os
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from rulegen import pipeline
from rulegen.check.observe import answer
from rulegen.data import sources
from rulegen.data.raw import Reading
from rulegen.data.training import Selection
from rulegen.emit import targets, words
from rulegen.emit.settings import Settings
from rulegen.errors import RulegenError
from rulegen.files import write_atomically
from rulegen.learner.options import Options
from rulegen.model import loading
from rulegen.model.columns import Label
from rulegen.model.rules import Figures, RuleSet

Path = str | os.PathLike[str]
Columns = str | int | Iterable[str | int]


class RuleRecord(NamedTuple):
    """A rule and its figures, which are None where they are unknown."""

    id: str
    when: str
    then: Label
    rows: int | None
    correct: int | None
    coverage: float | None
    accuracy: float | None
    accuracy_low: float | None
    lift: float | None
    rate: float | None
    counts: tuple[int, ...] | None
    name: str
    note: str
    is_fallback: bool


class Model:
    """Rules from `learn`, `load` or `from_sklearn`."""

    def __init__(self, rule_set: RuleSet) -> None:
        self._rule_set = rule_set
        unknown = dict.fromkeys(Figures.__annotations__)
        self._records = [
            RuleRecord(
                rule.id,
                words.sentence(rule.when),
                rule.then,
                **(vars(figures) if (figures := rule_set.figures(rule)) else unknown),
                counts=rule.counts,
                name=rule.name,
                note=rule.note,
                is_fallback=rule.is_fallback,
            )
            for rule in rule_set.everything
        ]

    @property
    def target(self) -> str:
        return self._rule_set.target

    @property
    def classes(self) -> list[Label]:
        return list(self._rule_set.classes)

    @property
    def fingerprint(self) -> str:
        return self._rule_set.fingerprint

    @property
    def rules(self) -> list[RuleRecord]:
        return self._records[: len(self._rule_set.rules)]

    @property
    def fallbacks(self) -> list[RuleRecord]:
        return self._records[len(self._rule_set.rules) :]

    def records(self) -> list[dict[str, Any]]:
        """The rules as dicts, for a data frame. An ordered list's default is the last."""
        return [record._asdict() for record in self._records[: len(self._rule_set.answering)]]

    def explain(self, rows: Any) -> list[RuleRecord]:
        """The rule that answers each row of a frame, a file or a list of dicts."""
        raw = sources.read(rows, Reading())
        if not len(raw):
            return []
        return [self._records[j] for j in answer(self._rule_set, raw, Reading()).tolist()]

    def predict(self, rows: Any) -> list[Label]:
        """The label for each row."""
        return [rule.then for rule in self.explain(rows)]

    def predict_proba(self, rows: Any) -> list[dict[Label, float]]:
        """For each row, the share of each class among the rows of its rule."""

        def shares(rule: RuleRecord) -> dict[Label, float]:
            if not rule.counts or not rule.rows:
                raise RulegenError(
                    f"{rule.id} has no counted rows. Recount with: rulegen compile RULES --data"
                    " DATA"
                )
            return {label: n / rule.rows for label, n in zip(self._rule_set.classes, rule.counts)}

        return [shares(rule) for rule in self.explain(rows)]

    def emit(
        self,
        to: str | None = None,
        *,
        layout: str | None = None,
        dialect: str | None = None,
        select: str | None = None,
        view: str | None = None,
        as_name: str | None = None,
        untyped: bool = False,
        rename: Mapping[str, str] | None = None,
        lowercase_names: bool = False,
        sort: str | None = None,
        only_class: Label | None = None,
        holdout: Any = None,
        template: Path | None = None,
    ) -> str:
        """The rules in a format of `rulegen compile --to`, by default the listing."""
        settings = pipeline.gather(Settings, locals() | {"rename": rename or {}})
        return pipeline.emit(
            self._rule_set, targets.choose(to, None, settings), settings, Reading()
        )

    def save(self, path: Path) -> None:
        """Write the JSON rule file, which `load` reads."""
        write_atomically(path, [self.emit("json").encode()])

    def __repr__(self) -> str:
        return f"<rulegen.Model: {words.summary(self._rule_set)}>"

    def __str__(self) -> str:
        return self.emit()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.emit())}</pre>"

    def __reduce__(self) -> tuple[Any, ...]:
        """As the rule file, which every later release can open."""
        return _unpickled, (self.emit("json"),)


def _unpickled(text: str) -> Model:
    return Model(loading.parse(text.encode(), "the pickled model"))


def learn(
    source: Any,
    target: str | int | None = None,
    algorithm: str = "auto",
    simplify: bool = False,
    *,
    max_depth: int | None = None,
    min_leaf: int | None = None,
    min_gain: float | None = None,
    max_rules: int | None = None,
    positive: Label | None = None,
    cutoff: float | None = None,
    only: Columns = (),
    ignore: Columns = (),
    nominal: Columns = (),
    numeric: Columns = (),
    missing: str | Sequence[str] = (),
    delimiter: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    sheet: str | int | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    table: str | None = None,
    query: str | None = None,
) -> Model:
    """Learn rules from a file, a data frame, a list of dicts or a database URL.

    The options are those of `rulegen compile`.
    """
    given = locals()
    selection, reading = pipeline.gather(Selection, given), pipeline.gather(Reading, given)
    options = pipeline.gather(Options, given)
    return Model(pipeline.learn(source, selection, reading, options, table, query))


def load(path: Path) -> Model:
    """Open a rule file."""
    return Model(pipeline.load(sources.open_file(path)))
