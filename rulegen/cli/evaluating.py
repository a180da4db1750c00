"""rulegen evaluate"""

import json
from dataclasses import dataclass
from typing import Any

from rulegen import pipeline
from rulegen.check import observe
from rulegen.check.evaluate import Report, cross_validate, evaluate
from rulegen.cli import flags, terminal
from rulegen.data import sources
from rulegen.data.raw import Reading
from rulegen.data.training import Selection, training_table
from rulegen.db.connection import open_table
from rulegen.db.saved import Saved
from rulegen.db.stored import Source
from rulegen.db.urls import is_database
from rulegen.emit import layout, words
from rulegen.emit.render import render
from rulegen.errors import RulegenError, note, plural, quoted
from rulegen.learner.options import Options
from rulegen.model.rules import find_class
from rulegen.pipeline import gather


@dataclass(frozen=True)
class Gates:
    min_accuracy: float | None
    min_recall: list[str]
    fail_on_drift: bool

    def failures(self, report: Report) -> list[str]:
        if "accuracy" not in report and (self.min_accuracy is not None or self.min_recall):
            raise RulegenError(
                f"--min-accuracy and --min-recall need the column {quoted(report['target'])}. Add"
                " it, or name it with --target."
            )
        if self.fail_on_drift and report.get("accuracy_then") is None:
            raise RulegenError(
                "--fail-on-drift needs saved rules with figures. Recount edited ones with compile"
                " --data."
            )
        found = ["a change beyond chance"] * (self.fail_on_drift and report["drift"])
        if self.min_accuracy is not None and report["accuracy"] < _share(
            self.min_accuracy, "--min-accuracy"
        ):
            found.append(f"accuracy {report['accuracy']:.4f} is below {self.min_accuracy:g}")
        for text in self.min_recall:
            name, _, number = text.rpartition("=")
            label = (
                find_class(name, report["classes"], "--min-recall") if name else report["positive"]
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
    gates: Gates,
    as_json: bool,
    given: dict[str, Any],
) -> int:
    if not is_database(data or first):
        pipeline.refuse_table(given["table"], given["query"])
    if data is not None and folds is not None:
        raise RulegenError(
            "--folds is for cross-validation, which takes a table alone. Leave it out."
        )
    report = _cross_validated(first, folds, given) if data is None else _scored(first, data, given)
    failures = gates.failures(report)
    if as_json:
        terminal.write(
            json.dumps(report | {"failures": failures}, ensure_ascii=False, indent=2) + "\n"
        )
    else:
        terminal.write(_text(report))
    for failure in failures:
        note(f"Failed: {failure}.")
    return int(bool(failures))


def _cross_validated(data: str, folds: int | None, given: dict[str, Any]) -> Report:
    if is_database(data):
        raise RulegenError(
            "Cross-validation needs a file. In a database, score saved rules: rulegen evaluate"
            " RULES URL --table NAME"
        )
    file, reading = sources.open_file(data), gather(Reading, given)
    if file.holds_rules:
        raise RulegenError(
            f"Give the rows to score {file.name} on: rulegen evaluate {file.name} DATA"
        )
    table = training_table(sources.read(file, reading), gather(Selection, given), reading)
    return cross_validate(
        table, gather(Options, given), min(5, len(table)) if folds is None else folds
    )


def _scored(rules: str, data: str, given: dict[str, Any]) -> Report:
    rule_set, reading = pipeline.load(sources.open_file(rules)), gather(Reading, given)
    flags.refuse_unused(
        given,
        flags.COLUMNS[1:] + flags.LEARNING,
        f"is for learning, but {rules} holds finished rules. Leave it out.",
    )
    if is_database(data):
        with open_table(data, given["table"], given["query"]) as opened:
            source = Source(*opened)
            target = observe.target_in(list(source.types), rule_set, given["target"], source.name)
            return evaluate(observe.observe_database(rule_set, Saved(source, rule_set, target)))
    raw = sources.read(data, reading)
    target = observe.target_in(list(raw.cells), rule_set, given["target"], raw.name)
    return evaluate(observe.observe_file(rule_set, raw, reading, target))


def _text(report: Report) -> str:
    word, percent = words.word, words.percent
    classes = [
        [
            "Actual ↓  Predicted →",
            *map(word, report.get("classes", ())),
            "Rows",
            "Recall",
            "Precision",
        ]
    ]
    for own, row in zip(report.get("per_class", ()), report.get("confusion", ())):
        counts = (f"{n:,}" for n in (*row, own["rows"]))
        classes.append(
            [word(own["class"]), *counts, percent(own["recall"]), percent(own["precision"])]
        )
    shown = ["coverage", *["accuracy"] * ("accuracy" in report)]
    rules = [
        ["Rule", "Then", "Rows", *(h for key in shown for h in (f"{key.title()} then", "now")), ""]
    ]
    for rule in report.get("rules", ()):
        shares = (percent(rule[key + when]) for key in shown for when in ("_then", ""))
        flag = f"! {' and '.join(rule['drift'])} changed" * bool(rule["drift"])
        rules.append([rule["id"], word(rule["then"]), f"{rule['rows']:,}", *shares, flag])
    return render(
        "evaluation.txt.j2",
        report=report,
        classes=layout.table(classes),
        rules=layout.table(rules, (0, 1, len(rules[0]) - 1)),
        words=words,
        plural=plural,
    )
