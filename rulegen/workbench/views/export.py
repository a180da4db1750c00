"""The Export menu: every target as a download. The server writes no file for it."""

import re
import unicodedata
from pathlib import PurePath
from typing import NamedTuple

from flask import Blueprint, Response, request

from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.targets import TARGETS
from rulegen.workbench.views.dialects import DIALECT_TITLES, chosen_dialect
from rulegen.workbench.views.support import attachment, render, unlocked, workspace

blueprint = Blueprint("export", __name__)


class Export(NamedTuple):
    title: str
    purpose: str
    ending: str  # of the file's name


# By group, and then by the target's name.
MENU = {
    "For review": {
        "html": Export("Sign-off page", "To read, print and sign", ".html"),
        "excel": Export("Excel", "The rules, with live formulas", ".xlsx"),
        "markdown": Export("Markdown", "For a wiki or a pull request", ".md"),
        "text": Export("Rules as text", "Each rule with all its conditions", ".txt"),
        "tree": Export("Tree as text", "Each branch indented under its parent", "_tree.txt"),
        "dot": Export("Graphviz", "The source of a diagram", ".dot"),
    },
    "Code": {
        "python": Export("Python", "A function for one row", ".py"),
        "pandas": Export("pandas", "A function for a data frame", "_pandas.py"),
        "sql": Export("SQL", "One CASE expression, for:", ".sql"),
        "javascript": Export("JavaScript", "One module", ".js"),
        "java": Export("Java", "One class", ".java"),
        "go": Export("Go", "One package", ".go"),
        "csharp": Export("C#", "One class", ".cs"),
        "dbt": Export("dbt", "A model that selects from:", "_dbt.sql"),
    },
    "Data": {
        "json": Export("Rule file", "To open in rulegen again", ".json"),
        "csv": Export("Decision table", "A row for each rule", ".csv"),
        "pmml": Export("PMML", "For scoring engines", ".pmml"),
        "cases": Export("Test cases", "Rows and their right answers", "_cases.csv"),
    },
}
EXPORTS = {name: export for group in MENU.values() for name, export in group.items()}


def _identifier(text: str) -> str:
    """Return a short name of ASCII words that any language can import. It may be empty."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[a-z][a-z0-9]*", letters.lower()[:40]))


def file_name(rule_set: RuleSet, target: str) -> str:
    """Name a download after the column that the rules predict, as in churn_rules.py."""
    stem = f"{_identifier(rule_set.outcome.target)}_rules".lstrip("_")
    if target in ("java", "csharp"):
        stem = stem.title().replace("_", "")
    return stem + EXPORTS[target].ending


@blueprint.get("/export")
def menu() -> str:
    step = workspace().current
    return render(
        "export",
        menu=MENU,
        file_names={name: file_name(step.rule_set, name) for name in EXPORTS},
        refusals={} if step.rule_set.tree else {"tree": "An ordered list has no tree"},
        dialect=chosen_dialect(),
        dialects=DIALECT_TITLES,
        has_holdout=step.unseen is not None,
        dbt_source=_identifier(PurePath(workspace().source_name).stem) or "my_table",
    )


@blueprint.get("/export/<target>")
@unlocked
def download(target: str) -> Response:
    if target not in EXPORTS:
        raise RulegenError(f"{quoted(target)} is not a format. {suggest(target, EXPORTS)}")
    step, takes = workspace().current, TARGETS[target].takes
    dialect = chosen_dialect() if "dialect" in takes else None
    select = request.args.get("select", "").strip() if target == "dbt" else None
    if select is not None and not re.fullmatch(r"\w+(\.\w+)?", select):
        raise RulegenError("Name a dbt model, or a source as in shop.orders.")
    name = file_name(step.rule_set, target)
    options = EmitOptions(dialect=dialect, select=select, unseen=step.unseen)
    return attachment(TARGETS[target].write(step.rule_set, options, name), name)
