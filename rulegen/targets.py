"""Every output format, and the options that it takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from pkgutil import resolve_name

from rulegen.errors import RulegenError, option_error, quoted, suggest
from rulegen.interface import option_name
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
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
    writer: str  # a function of a rule set and options, which is imported when it is needed
    extensions: tuple[str, ...]
    takes: tuple[str, ...] = ()
    starts_with_summary: bool = False
    is_binary: bool = False

    def write(
        self, rule_set: RuleSet, options: EmitOptions, path: str | None = None
    ) -> str | bytes:
        stem = PurePath(path).stem if path and path.lower().endswith(self.extensions) else None
        written: str | bytes = resolve_name(f"rulegen.{self.writer}")(
            rule_set, replace(options, file_stem=stem)
        )
        return written


TARGETS = {
    "text": Target("report.plain:text", (".txt",), LISTING, starts_with_summary=True),
    "tree": Target("report.plain:tree", (".tree",), starts_with_summary=True),
    "python": Target("emit.code:python", (".py",), ("layout",)),
    "pandas": Target("emit.series:pandas", (), ("layout",)),
    "sql": Target("emit.sql:sql", (".sql",), SQL),
    "json": Target("emit.custom:rule_file", (".json",)),
    "javascript": Target("emit.code:javascript", (".js", ".mjs"), ("layout",)),
    "java": Target("emit.compiled:java", (".java",), ("package",)),
    "go": Target("emit.compiled:go", (".go",), ("package",)),
    "csharp": Target("emit.compiled:csharp", (".cs",), ("package",)),
    "dbt": Target("emit.sql:dbt", (), tuple(name for name in SQL if name != "view")),
    "pmml": Target("emit.pmml:pmml", (".pmml",), ("as_name",)),
    "excel": Target("report.workbook:workbook", (".xlsx",), ("sort", "holdout"), is_binary=True),
    "markdown": Target("report.plain:markdown", (".md",), LISTING),
    "csv": Target("report.plain:decision_table", (".csv",), LISTING),
    "cases": Target("emit.cases:cases", (), ("as_name",)),
    "dot": Target("report.plain:dot", (".dot", ".gv")),
    "html": Target("report.page.rules:html", (".html", ".htm"), LISTING),
}


def choose(to: str | None, paths: Sequence[str | None], options: EmitOptions) -> list[Target]:
    """A target for each path. Every option must apply to one of them."""
    names, chosen = zip(*(_choose(to, path, options) for path in paths))
    for given in options.given:
        users = [user for user, other in TARGETS.items() if given in other.takes]
        if users and not any(given in target.takes for target in chosen):
            raise RulegenError(
                f"{option_name(given)} does not apply to {' or '.join(names)} output. Leave it"
                f" out, or use {option_name('to', placeholder=' or '.join(users))}.",
                given,
            )
    find_dialect(options.dialect)  # now, so that a slip does not cost the time of learning
    return list(chosen)


def _choose(to: str | None, path: str | None, options: EmitOptions) -> tuple[str, Target]:
    """The target that `to` names, else the one for this file's extension, else the listing."""
    if options.template and to:
        raise RulegenError(
            f"{option_name('template')} decides the output. Leave out {option_name('to')}.", "to"
        )
    suffix = PurePath(path or "").suffix.lower()
    if (
        suffix in NOT_TEXT
        and not options.template
        and (suffix != ".xlsx" or to not in (None, "excel", "xlsx"))
    ):
        raise RulegenError(
            f"rulegen cannot write that as {suffix}. Use .xlsx or .csv for a spreadsheet, .html to"
            " print, or .dot for a picture."
        )
    known = {"": "text"} | {ext: name for name, t in TARGETS.items() for ext in t.extensions}
    if not (to or options.template or suffix in known):
        raise RulegenError(
            f"{option_name('output', path)}: rulegen writes nothing that ends in {suffix}. Name a"
            f" format with {option_name('to')}: {', '.join(TARGETS)}."
        )
    name = to or known.get(suffix, "text")
    by_extension = {ext[1:]: t for t in TARGETS.values() for ext in t.extensions}
    target = (by_extension | TARGETS).get(name.lower())
    if options.template:
        name, target = option_name("template"), Target("emit.custom:custom", (), SQL)
    if target is None:
        raise option_error("to", f"{quoted(name)} is unknown. {suggest(name, TARGETS)}")
    return name, target
