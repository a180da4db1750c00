"""The report of `evaluate`, as text."""

from typing import Any

from rulegen.emit.render import render
from rulegen.model.words import percent, word
from rulegen.report import layout

Report = dict[str, Any]


def evaluation_text(report: Report) -> str:
    return render(
        "evaluation.txt.j2", report=report, classes=_classes(report), rules=_rules(report)
    )


def _classes(report: Report) -> list[str]:
    labels = map(word, report.get("classes", ()))
    rows = [["Actual ↓  Predicted →", *labels, "Rows", "Recall", "Precision"]]
    for own, row in zip(report.get("per_class", ()), report.get("confusion", ())):
        counts = (f"{n:,}" for n in (*row, own["rows"]))
        rows.append(
            [word(own["class"]), *counts, percent(own["recall"]), percent(own["precision"])]
        )
    return layout.table(rows)


def _rules(report: Report) -> list[str]:
    shown = ["coverage", "accuracy"] if "accuracy" in report else ["coverage"]
    headings = (text for key in shown for text in (f"{key.title()} then", "now"))
    rows = [["Rule", "Then", "Rows", *headings, ""]]
    for rule in report.get("rules", ()):
        shares = (percent(rule[key + when]) for key in shown for when in ("_then", ""))
        flag = f"! {' and '.join(rule['drift'])} changed" if rule["drift"] else ""
        rows.append([rule["id"], word(rule["then"]), f"{rule['rows']:,}", *shares, flag])
    return layout.table(rows, (0, 1, len(rows[0]) - 1))
