"""The public functions: `learn`, `load` and `evaluate`. Each imports its job when called."""

import os
from numbers import Integral
from typing import TYPE_CHECKING, Any

from rulegen.api.base import Path
from rulegen.api.model import Model, scored_on_table
from rulegen.check.opening import open_rules, with_policy
from rulegen.errors import RulegenError, option_error, quoted
from rulegen.formats import sources
from rulegen.formats.origin import Origin
from rulegen.interface import option_name
from rulegen.options import (
    ESTIMATE,
    HOLDOUT,
    IMPORTING,
    ON_UNKNOWN,
    ColumnOptions,
    DatabaseOptions,
    LearnOptions,
    ReadOptions,
)
from rulegen.options.checks import wants_no_holdout
from rulegen.options.keywords import keywords
from rulegen.options.rows import table

if TYPE_CHECKING:
    from rulegen.report.evaluation import EvaluationReport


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
    """Learn rules from a table, as `rulegen compile` does.

    source: The table: a path, a data frame or a list of dicts, or a database URL.
    """
    from rulegen.learning import Learning

    given = _with_rule_set(given)
    learning = Learning.of(given | {"target": target, "algorithm": algorithm, "simplify": simplify})
    rule_set, unseen = learning.run(source)
    model = Model(rule_set)
    model._unseen = unseen
    if isinstance(source, str | os.PathLike):
        model._learned_from = os.path.abspath(source), learning.reading.given
    return model


@keywords(IMPORTING, table(ReadOptions), HOLDOUT)
def load(path: Path | sources.File, data: Any = None, **given: Any) -> Model:
    """Open a rule file, or import a policy that is an SQL CASE or a decision table.

    path: The rule file or the policy.
    data: A table on which to count the rules. A policy needs one.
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
        model = scored_on_table(model._rule_set, holdout, reading)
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


@keywords(*map(table, (LearnOptions, ColumnOptions, ReadOptions)))
def evaluate(
    data: Any,
    target: str | int | None = None,
    *,
    folds: int | None = None,
    sizes: bool = False,
    **given: Any,
) -> "EvaluationReport":
    """Cross-validate learning options, as `rulegen evaluate DATA` does.

    To score rules that you already have, use `Model.evaluate`.

    data: The table: a path, a data frame or a list of dicts.
    folds: The number of folds. The default is 5.
    sizes: Also score trees of 2, 3, 4, 6, 8, 12… rules, to show how many are worth having.
    """
    from rulegen.check.cross_validation import cross_validate
    from rulegen.db.urls import is_database
    from rulegen.learner.algorithms import find_algorithm
    from rulegen.report.evaluation import EvaluationReport
    from rulegen.table.account import accounting_for

    if is_database(data, DatabaseOptions()):
        raise RulegenError(
            "Cross-validation needs a file or a frame. To score rules in a database, use"
            " model.evaluate(URL, table=NAME)."
        )
    if isinstance(data, str | os.PathLike):
        data = sources.open_file(data)
    if isinstance(data, Model) or (isinstance(data, sources.File) and data.holds_rules):
        raise RulegenError(
            "rulegen.evaluate cross-validates on a table, but it was given rules. To score rules,"
            " use model.evaluate(DATA)."
        )
    if folds is not None and not isinstance(folds, Integral):
        raise option_error("folds", f"a whole number is needed, not {quoted(folds)}.")
    given = _with_rule_set(given) | {"target": target}
    columns, reading = ColumnOptions.of(given), ReadOptions.of(given)
    options = with_policy(LearnOptions.of(given))
    raw = sources.read(data, reading)
    name = raw.name
    with accounting_for(name, raw.names, len(raw)):
        rows = find_algorithm(options.algorithm).table(raw, columns, reading, options)
        del raw
        fold_count = min(5, rows.response.rows) if folds is None else int(folds)
        result = cross_validate(rows, options, fold_count, target is None, name, sizes)
    return EvaluationReport(result, about_alerts=options.start_from is not None)


def _with_rule_set(given: dict[str, Any]) -> dict[str, Any]:
    """Replace a `Model` in `start_from` by its rule set, which the lower layers work with."""
    start = given.get("start_from")
    return given | {"start_from": start._rule_set} if isinstance(start, Model) else given
