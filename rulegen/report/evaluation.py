"""The report of `evaluate`, as text."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rulegen.emit.render import render
from rulegen.model.language.words import amount, percent, word
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.report import layout

Report = dict[str, Any]
MEASURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "accuracy": ("Accuracy", "{:.1%}".format),
    "auc": ("AUC", "{:.3f}".format),
    "cost": ("Cost a row", amount),
    "r2": ("R²", "{:.1%}".format),
    "deviance": ("Deviance a row", amount),
}


class Scored(NamedTuple):
    """What a report's figures came from."""

    source: str
    sample: Sample | None  # None where the rows have no outcome
    rule_set: RuleSet | None = None  # None in cross-validation


def evaluation_text(report: Report) -> str:
    return render(
        "evaluation.txt.j2",
        report=report,
        judged=has_figures(report),
        classes=_classes(report),
        rules=_rules(report),
        sizes=layout.table(size_table(report)) if "sizes" in report else [],
        advice=size_advice(report),
    )


def evaluation_csv(report: Report) -> str:
    """Its rules, or else its sizes, under their keys in the JSON."""
    records = [
        {key: " ".join(own) if key == "drift" else own for key, own in record.items()}
        for record in report.get("rules") or report["sizes"]
    ]
    keys = dict.fromkeys(key for record in records for key in record if "outcomes" not in key)
    return layout.as_csv([list(keys), *([record.get(key) for key in keys] for record in records)])


def size_table(report: Report) -> list[list[str]]:
    heading, written = MEASURES[report["sizes_measure"]]
    rows = [
        [f"{own['max_rules']:,}", f"{own['mean_rules']:.1f}"]
        + [written(own[key]) for key in ("score", "standard_error")]
        for own in report["sizes"]
    ]
    return [["At most", "Rules", heading, "Standard error"], *rows]


def size_advice(report: Report) -> str:
    size = report.get("suggested_size")
    return f"The smallest size within a standard error of the best is {size}: --max-rules {size}"


def _classes(report: Report) -> list[str]:
    labels = map(word, report.get("classes", ()))
    rows = [["Actual ↓  Predicted →", *labels, "Rows", "Recall", "Precision"]]
    for own, row in zip(report.get("per_class", ()), report.get("confusion", ())):
        counts = (f"{n:,}" for n in (*row, own["rows"]))
        rows.append(
            [word(own["class"]), *counts, percent(own["recall"]), percent(own["precision"])]
        )
    return layout.table(rows)


def has_figures(report: Report) -> bool:
    """Whether the rules had any to compare with."""
    return any(rule["coverage_then"] is not None for rule in report.get("rules", ()))


def _rules(report: Report) -> list[str]:
    shown, rules = ["coverage"], report.get("rules", ())
    if "accuracy" in report:
        shown.append("accuracy" if report["positive"] is None else "rate")
    elif "mean" in report:
        shown.append("mean")
    headings = (text for key in shown for text in (f"{key.title()} then", "now"))
    rows = [["Rule", "Then", "Rows", *headings, ""]]
    for rule in rules:
        figures = (
            (amount if key == "mean" else percent)(rule[key + when])
            for key in shown
            for when in ("_then", "")
        )
        changed = (shown[-1] if what == "accuracy" else what for what in rule["drift"])
        flag = f"! {' and '.join(changed)} changed" if rule["drift"] else ""
        rows.append([rule["id"], word(rule["then"]), f"{rule['rows']:,}", *figures, flag])
    return layout.table(rows, (0, 1, len(rows[0]) - 1))
