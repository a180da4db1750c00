"""rulegen evaluate"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rulegen import api
from rulegen.check.cross_validation import CrossValidation
from rulegen.check.review import Review
from rulegen.check.scores import ClassScores, Evaluation
from rulegen.cli import flags, reports
from rulegen.db.urls import is_database
from rulegen.errors import RulegenError, note, quoted
from rulegen.formats import sources
from rulegen.model.language.words import word
from rulegen.model.outcomes.classes import find_class
from rulegen.options import ColumnOptions, DatabaseOptions, LearnOptions, ReadOptions, checks
from rulegen.options.rows import table
from rulegen.report.evaluation import EvaluationReport
from rulegen.report.evaluation_document import breaches, drifts, unjudged
from rulegen.report.evaluation_json import as_csv


@dataclass(frozen=True)
class Gates:
    """The limits that make the command exit with 1."""

    min_accuracy: float | None
    min_recall: list[str]
    fail_on_drift: bool
    min_precision: str | None
    max_flagged: str | None

    def failures(self, result: Evaluation) -> list[str]:
        """Describe each gate that fails. A gate that does not suit these rules is an error."""
        return self._drift(result) + self._answers(result) + self._alerts(result)

    @property
    def are_about_alerts(self) -> bool:
        return self.min_precision is not None or self.max_flagged is not None

    def _drift(self, result: Evaluation) -> list[str]:
        if not self.fail_on_drift:
            return []
        if not isinstance(result, Review):
            raise RulegenError("--fail-on-drift needs saved rules: rulegen evaluate RULES DATA")
        problems = [*breaches(result), *unjudged(result), *drifts(result)]
        return [text.removesuffix(".") for text in problems]

    def _answers(self, result: Evaluation) -> list[str]:
        if self.min_accuracy is None and not self.min_recall:
            return []
        if (scores := result.scores) is None:
            raise RulegenError(
                f"--min-accuracy and --min-recall need the column {quoted(result.target)}. Add"
                " it, or name it with --target."
            )
        if not isinstance(scores, ClassScores):
            raise RulegenError(
                "--min-accuracy and --min-recall are for classes, and these rules predict a"
                " quantity. To check its scores in a script, read them from --json."
            )
        failures = []
        if self.min_accuracy is not None:
            if scores.accuracy is None:
                raise RulegenError(
                    "--min-accuracy: these rules answer actions, not classes, so they have no"
                    " accuracy."
                )
            if scores.accuracy < _share(self.min_accuracy, "--min-accuracy"):
                failures.append(f"accuracy {scores.accuracy:.4f} is below {self.min_accuracy:g}")
        for text in self.min_recall:
            name, _, number = text.rpartition("=")
            wanted = find_class(name, scores.classes, "min_recall") if name else scores.positive
            least = _share(number, "--min-recall")
            for label, _rows, _precision, recall in scores.per_class:
                if wanted in (None, label) and recall is not None and recall < least:
                    failures.append(f"recall of {word(label)}, {recall:.4f}, is below {least:g}")
        return failures

    def _alerts(self, result: Evaluation) -> list[str]:
        alerts, failures = result.alerts, []
        if self.min_precision is not None:
            if not (alerts and result.scores):
                raise RulegenError(
                    "--min-precision needs rules that were learned with --positive, and the column"
                    f" {quoted(result.target)}."
                )
            least = checks.share(self.min_precision, "--min-precision")
            if (precision := alerts.precision or 0) < least:
                failures.append(f"precision {precision:.4f} is below {least:g}")
        if self.max_flagged is not None:
            if not alerts:
                raise RulegenError("--max-flagged needs rules that were learned with --positive.")
            most = checks.budget(self.max_flagged, "--max-flagged")
            if isinstance(most, int):
                is_over = alerts.alerts > most
            else:
                is_over = alerts.flagged > checks.share(most, "--max-flagged")
            if is_over:
                failures.append(
                    f"{alerts.alerts:,} alerts ({alerts.flagged:.2%}) are over the limit of {most}"
                )
        return failures


def _share(given: str | float, flag: str) -> float:
    try:
        if 0 <= float(given) <= 1:
            return float(given)
    except ValueError:
        pass
    raise RulegenError(f"{flag} needs a share from 0 to 1, such as 0.9, not {quoted(given)}.")


def run(
    first: str,
    data: str | None,
    folds: int | None,
    sizes: bool,
    gates: Gates,
    as_json: bool,
    outputs: Sequence[str],
    given: dict[str, Any],
) -> int:
    forms = reports.forms(
        outputs, [first, data, given["table"], given["start_from"]], ["csv"], as_json
    )
    if "csv" in forms.values() and data is None and not sizes:
        raise RulegenError(
            "A .csv report needs saved rules or --sizes. Add --sizes, or name another kind of file."
        )
    result: CrossValidation | Review
    every = given.pop("every")
    if data is None and every is not None:
        raise RulegenError(
            "--every is for saved rules: rulegen evaluate RULES DATA --time COLUMN --every PERIOD"
        )
    if data is None:
        result = _cross_validated(first, folds, sizes, given)
    elif folds is not None or sizes:
        flag = "--sizes" if sizes else "--folds"
        raise RulegenError(
            f"{flag} is for cross-validation, which takes a table and no rule file. Leave it out."
        )
    else:
        model, target, time = api.load(first), given.pop("target"), given.pop("time")
        flags.refuse_learning(given, first, table(ColumnOptions), table(LearnOptions))
        reading = flags.among(given, table(ReadOptions), table(DatabaseOptions))
        result = model.evaluate(data, target, time=time, every=every, **reading).result
    failures = gates.failures(result)
    about_alerts = gates.are_about_alerts or given["start_from"] is not None
    report = EvaluationReport(result, failures, about_alerts)
    reports.write({path: _written(report, form) for path, form in forms.items()})
    for failure in failures:
        note(f"Failed: {failure}.")
    return int(bool(failures))


def _written(report: EvaluationReport, form: str) -> str:
    if form == "json":
        return json.dumps(report.figures, ensure_ascii=False, indent=2) + "\n"
    if form == "csv":
        return as_csv(report.result)
    return report.html() if form == "html" else str(report)


def _cross_validated(
    data: str, folds: int | None, sizes: bool, given: dict[str, Any]
) -> CrossValidation | Review:
    if is_database(data, DatabaseOptions.of(given)):
        raise RulegenError(
            "Cross-validation needs a file. In a database, score saved rules: rulegen evaluate"
            " RULES URL --table NAME"
        )
    file = sources.open_file(data)
    if file.holds_rules:
        raise RulegenError(
            f"{file.name} is a rule file. Add the table to score it on: rulegen evaluate"
            f" {file.name} DATA"
        )
    options = flags.among(given, table(ColumnOptions), table(LearnOptions), table(ReadOptions))
    return api.evaluate(file, folds=folds, sizes=sizes, **options).result
