"""rulegen evaluate"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from rulegen import api
from rulegen.check.audit import with_policy
from rulegen.check.evaluate import Evaluation, cross_validate
from rulegen.cli import flags, reports
from rulegen.db.urls import is_database
from rulegen.errors import RulegenError, note, quoted
from rulegen.formats import sources
from rulegen.learner.algorithms import find_algorithm
from rulegen.model.language import words
from rulegen.model.outcomes.classes import find_class
from rulegen.options import ColumnOptions, DatabaseOptions, LearnOptions, ReadOptions, checks
from rulegen.options.rows import table
from rulegen.report.evaluation import Report, evaluation_csv, has_figures


@dataclass(frozen=True)
class Gates:
    min_accuracy: float | None
    min_recall: list[str]
    fail_on_drift: bool
    min_precision: str | None
    max_flagged: str | None

    def failures(self, report: Report) -> list[str]:
        return self._of_answers(report) + self._of_alerts(report)

    def _of_alerts(self, report: Report) -> list[str]:
        if self.min_precision is not None and "precision" not in report:
            raise RulegenError(
                "--min-precision needs rules that were learned with --positive, and the column"
                f" {quoted(report['target'])}."
            )
        if self.max_flagged is not None and "flagged" not in report:
            raise RulegenError("--max-flagged needs rules that were learned with --positive.")
        found = []
        if self.min_precision is not None:
            least, precision = (
                checks.share(self.min_precision, "--min-precision"),
                report["precision"],
            )
            if (precision or 0) < least:
                found.append(f"precision {precision or 0:.4f} is below {least:g}")
        if self.max_flagged is not None:
            most = checks.budget(self.max_flagged, "--max-flagged")
            is_rows = isinstance(most, int)
            if report["alerts" if is_rows else "flagged"] > (
                most if is_rows else checks.share(most, "")
            ):
                found.append(
                    f"{report['alerts']:,} alerts ({report['flagged']:.2%}) are over {most}"
                )
        return found

    def _of_answers(self, report: Report) -> list[str]:
        if "r2" in report or "deviance" in report:
            if self.min_accuracy is not None or self.min_recall:
                raise RulegenError(
                    "--min-accuracy and --min-recall are for classes, not a quantity. Use --json."
                )
        elif "accuracy" not in report and (self.min_accuracy is not None or self.min_recall):
            raise RulegenError(
                f"--min-accuracy and --min-recall need the column {quoted(report['target'])}. Add"
                " it, or name it with --target."
            )
        elif self.min_accuracy is not None and report["accuracy"] is None:
            raise RulegenError("--min-accuracy: these rules answer actions, and no class.")
        if self.fail_on_drift and not has_figures(report):
            raise RulegenError(
                "--fail-on-drift needs saved rules with figures. Recount edited ones with compile"
                " --data."
            )
        found = ["a change beyond chance"] if self.fail_on_drift and report["drift"] else []
        if self.min_accuracy is not None and report["accuracy"] < _share(
            self.min_accuracy, "--min-accuracy"
        ):
            found.append(f"accuracy {report['accuracy']:.4f} is below {self.min_accuracy:g}")
        for text in self.min_recall:
            name, _, number = text.rpartition("=")
            label = (
                find_class(name, report["classes"], "min_recall") if name else report["positive"]
            )
            least = _share(number, "--min-recall")
            found += [
                f"recall of {words.word(own['class'])}, {own['recall']:.4f}, is below {least:g}"
                for own in report["per_class"]
                if label in (None, own["class"]) and own["rows"] and own["recall"] < least
            ]
        return found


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
        raise RulegenError("A .csv file gets the table of saved rules, or that of --sizes.")
    if data is None:
        evaluation = _cross_validated(first, folds, sizes, given)
    elif folds is not None or sizes:
        flag = "--sizes" if sizes else "--folds"
        raise RulegenError(
            f"{flag} is for cross-validation, which takes a table alone. Leave it out."
        )
    else:
        model, target = api.load(first), given.pop("target")
        flags.refuse_learning(given, first, table(ColumnOptions), table(LearnOptions))
        reading = flags.among(given, table(ReadOptions), table(DatabaseOptions))
        evaluation = model.evaluate(data, target, **reading)
    failures = gates.failures(evaluation.figures)
    evaluation = replace(evaluation, figures=evaluation.figures | {"failures": failures})
    reports.write({path: _written(evaluation, form) for path, form in forms.items()})
    for failure in failures:
        note(f"Failed: {failure}.")
    return int(bool(failures))


def _written(evaluation: Evaluation, form: str) -> str:
    if form == "json":
        return json.dumps(evaluation.figures, ensure_ascii=False, indent=2) + "\n"
    if form == "csv":
        return evaluation_csv(evaluation.figures)
    return evaluation.html() if form == "html" else str(evaluation)


def _cross_validated(
    data: str, folds: int | None, sizes: bool, given: dict[str, Any]
) -> Evaluation:
    if is_database(data, DatabaseOptions.of(given)):
        raise RulegenError(
            "Cross-validation needs a file. In a database, score saved rules: rulegen evaluate"
            " RULES URL --table NAME"
        )
    file = sources.open_file(data)
    if file.holds_rules:
        raise RulegenError(
            f"Give the rows to score {file.name} on: rulegen evaluate {file.name} DATA"
        )
    columns, reading = ColumnOptions.of(given), ReadOptions.of(given)
    options = with_policy(LearnOptions.of(given))
    rows = find_algorithm(options.algorithm).table(
        sources.read(file, reading), columns, reading, options
    )
    folds = min(5, rows.response.rows) if folds is None else folds
    return cross_validate(rows, options, folds, columns.target is None, file.name, sizes)
