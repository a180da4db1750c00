"""Every output format, and the options that it takes."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from rulegen.emit import code, custom, pmml, sql
from rulegen.emit.render import render
from rulegen.errors import RulegenError, quoted, suggest
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.options.rows import table
from rulegen.report import plain
from rulegen.report.page import rules as page
from rulegen.rulefile.writer import document
from rulegen.sql.dialects import find_dialect

LISTING = ("sort", "only_class", "holdout")
SQL = (
    "layout",
    "dialect",
    "select",
    "view",
    "as_name",
    "untyped",
    "rename",
    "lowercase_names",
    "reasons",
)
NOT_TEXT = (".xlsx", ".xls", ".ods", ".docx", ".pdf", ".png", ".svg", ".parquet", ".gz")


@dataclass(frozen=True)
class Target:
    write: Callable[[RuleSet, EmitOptions], str]
    extensions: tuple[str, ...]
    takes: tuple[str, ...] = ()
    starts_with_summary: bool = False


def _json(rule_set: RuleSet, options: EmitOptions) -> str:
    def compact(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    return render("rules.json.j2", document=document(rule_set), json=compact)


TARGETS = {
    "text": Target(plain.text, (".txt",), LISTING, starts_with_summary=True),
    "tree": Target(plain.tree, (".tree",), starts_with_summary=True),
    "python": Target(code.python, (".py",), ("layout",)),
    "sql": Target(sql.sql, (".sql",), SQL),
    "json": Target(_json, (".json",)),
    "javascript": Target(code.javascript, (".js", ".mjs"), ("layout",)),
    "pmml": Target(pmml.pmml, (".pmml",), ("as_name",)),
    "markdown": Target(plain.markdown, (".md",), LISTING),
    "csv": Target(plain.decision_table, (".csv",), LISTING),
    "dot": Target(plain.dot, (".dot", ".gv")),
    "html": Target(page.html, (".html", ".htm"), LISTING),
}


def choose(to: str | None, paths: Sequence[str | None], options: EmitOptions) -> list[Target]:
    """A target for each path. Every option must apply to one of them."""
    names, chosen = zip(*(_choose(to, path, options) for path in paths))
    for given in options.given:
        users = [user for user, other in TARGETS.items() if given in other.takes]
        if users and not any(given in target.takes for target in chosen):
            raise RulegenError(
                f"{table(EmitOptions)[given].flag} does not apply to {' or '.join(names)} output. "
                f"Leave it out, or use --to {' or '.join(users)}."
            )
    find_dialect(options.dialect)  # now, so that a slip does not cost the time of learning
    return list(chosen)


def _choose(to: str | None, path: str | None, options: EmitOptions) -> tuple[str, Target]:
    """The target that `to` names, else the one for this file's extension, else the listing."""
    if options.template and to:
        raise RulegenError("--template decides the output. Leave out --to.")
    suffix = PurePath(path or "").suffix.lower()
    if suffix in NOT_TEXT and not options.template:
        raise RulegenError(
            f"rulegen cannot write {suffix}. Use .csv for a spreadsheet, .html to print, or .dot"
            " for a picture."
        )
    known = {"": "text"} | {ext: name for name, t in TARGETS.items() for ext in t.extensions}
    if not (to or options.template or suffix in known):
        raise RulegenError(
            f"-o {path}: rulegen writes nothing that ends in {suffix}. Name a format with --to:"
            f" {', '.join(TARGETS)}."
        )
    name = to or known.get(suffix, "text")
    by_extension = {ext[1:]: t for t in TARGETS.values() for ext in t.extensions}
    target = (by_extension | TARGETS).get(name.lower())
    if options.template:
        name, target = "--template", Target(custom.custom, (), SQL)
    if target is None:
        raise RulegenError(f"--to: {quoted(name)} is unknown. {suggest(name, TARGETS)}")
    return name, target
