"""The words of each row in the table of columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from rulegen.model.analysis.importance import importance
from rulegen.model.columns.column import Column, Kind, Value, show
from rulegen.model.language import words
from rulegen.model.ruleset import RuleSet
from rulegen.table.column_status import ColumnStatus, Reason
from rulegen.workbench.columns.summaries import ColumnSummary, Summaries

KIND_NAMES = {
    "numeric": "Numbers",
    "nominal": "Categories",
    "date": "Dates",
    "boolean": "True or false",
}
DATE_PARTS = {"%d": "DD", "%m": "MM", "%b": "Mon", "%B": "Month", "%Y": "YYYY", "%y": "YY"}
ROLES = {
    "count": "Each row stands for this many.",
    "weight": "Each row's weight.",
    "exposure": "The target is a rate for one unit of this.",
    "group": "Rows with one value stay together.",
    "time": "It dates each row, and is never cut.",
}
# In each sentence, {} stands for the status's detail.
REASONS = {
    Reason.IGNORED: "By your choice.",
    Reason.SHARED_NAME: "Another column has the same name.",
    Reason.TIED: "It could undo a direction that you set.",
    Reason.EMPTY: "It is blank in every row.",
    Reason.CONSTANT: "It is the same in every row.",
    Reason.IDENTIFIER: "It looks {}.",
    Reason.TEXT: "It looks like {}.",
    Reason.WORDS_ONLY: "It holds {}, so only its words are offered.",
    Reason.HOUR_ONLY: "It holds times of day, so only the hour is offered.",
    Reason.CODES: "It {}, so its numbers are read as codes.",
    Reason.KEPT_IDENTIFIER: "It looks {}.",
    Reason.LEAK: "It nearly gives the target away. Untick it if it is known only afterwards.",
}
SCREENED = (Reason.IDENTIFIER, Reason.TEXT)  # ticking one of these forces it in
NEVER_INPUTS = (Reason.ROLE, Reason.SHARED_NAME, Reason.TIED)
UNTICKED = (Reason.TARGET, Reason.IGNORED, *SCREENED, *NEVER_INPUTS)
LEFT_OUT = (*UNTICKED, Reason.EMPTY, Reason.CONSTANT)
TEXTS = (Reason.TEXT, Reason.WORDS_ONLY, Reason.HOUR_ONLY)


@dataclass(frozen=True)
class ColumnRow:
    name: str
    label: str
    state: str  # "target", "role", "used", "unused" or "left-out"
    use: str
    reason: str
    importance: float
    is_warning: bool
    is_input: bool
    is_fixed: bool  # no option can make it an input
    is_screened: bool  # it stays out unless it is ticked by itself
    is_derived: bool
    kind: str = ""
    stated_kind: str = ""
    kind_choices: Mapping[str, str] = field(default_factory=dict)  # "" is the automatic kind
    spelling: str = ""
    blanks: str = ""
    distinct: str = ""
    examples: str = ""


def column_rows(
    names: list[str],
    rule_set: RuleSet,
    statuses: Mapping[str, ColumnStatus],
    summaries: Summaries,
    stated_kinds: Mapping[str, Kind],
) -> list[ColumnRow]:
    """Return a row for each of the table's columns, and then for each derived value."""
    shares = dict(importance(rule_set))
    sources = {name for column in rule_set.used for name in column.sources}
    derived = {column.name: column for column in rule_set.columns if column.formula}
    rows = []
    for name in dict.fromkeys([*names, *derived]):
        status, summary = statuses.get(name), summaries.get(name)
        reason = status.reason if status else None
        state, use = _use(name, status, rule_set, name in sources)
        row = ColumnRow(
            name=name,
            label=column_label(name),
            state=state,
            use=words.percent(shares[name]) if name in shares else use,
            reason=_reason(status, is_used=state == "used"),
            importance=shares.get(name, 0),
            is_warning=reason in (Reason.LEAK, Reason.KEPT_IDENTIFIER),
            is_input=reason not in UNTICKED,
            is_fixed=reason in NEVER_INPUTS,
            is_screened=reason in SCREENED,
            is_derived=name in derived,
        )
        if isinstance(summary, ColumnSummary):
            row = _with_summary(row, summary, reason, stated_kinds.get(name))
        elif summary:
            row = replace(row, kind="Cannot be read", spelling=summary)
        if name in derived:
            definition = words.definition(derived[name])
            row = replace(row, kind_choices={}, spelling=definition or "derived")
        if name == rule_set.outcome.target and not row.stated_kind:
            kind = "Classes" if rule_set.outcome.classes else "A quantity"
            row = replace(row, kind=kind, kind_choices={})
        rows.append(row)
    return rows


def column_label(name: str) -> str:
    return words.isolated(words.printable(name)) or "(no name)"


def _use(
    name: str, status: ColumnStatus | None, rule_set: RuleSet, is_source: bool
) -> tuple[str, str]:
    """Return a column's state and its words. An edit may use a column that learning left out."""
    if name in rule_set.tests:
        return "used", "Used"
    if is_source:
        return "used", "Used in a derived value"
    if status and status.reason is Reason.TARGET:
        return "target", "Target"
    if status and status.reason is Reason.ROLE:
        return "role", status.detail.capitalize()
    if status and status.reason in LEFT_OUT:
        return "left-out", "Left out"
    return "unused", "Not used"


def _reason(status: ColumnStatus | None, is_used: bool) -> str:
    if status is None or status.reason is Reason.TARGET:
        return ""
    if status.reason is Reason.ROLE:
        return ROLES[status.detail]
    sentence = REASONS[status.reason].format(status.detail)
    return (
        f"Left out of learning. {sentence}" if is_used and status.reason in LEFT_OUT else sentence
    )


def _with_summary(
    row: ColumnRow, summary: ColumnSummary, reason: Reason | None, stated_kind: Kind | None
) -> ColumnRow:
    column = summary.column
    kind = "Text" if reason in TEXTS else KIND_NAMES[column.kind]
    choices = {"": "Automatic" if stated_kind else kind}
    for other in ("numeric", "nominal"):
        if KIND_NAMES[other] not in choices.values():
            choices[other] = KIND_NAMES[other]
    can_choose = stated_kind or not (row.is_fixed or column.kind == "boolean")
    return replace(
        row,
        kind=kind,
        stated_kind=stated_kind or "",
        kind_choices=choices if can_choose else {},
        spelling=_spelling(column),
        blanks=f"{summary.blanks:,}",
        distinct=f"{summary.distinct:,}",
        examples=_examples(summary),
    )


def _spelling(column: Column) -> str:
    """Say how the column's cells are written, where that is not the plain way."""
    spelling, parts = column.spelling, []
    if column.kind == "date":
        date_format = spelling.date_format or "%Y-%m-%d"
        for code, letters in DATE_PARTS.items():
            date_format = date_format.replace(code, letters)
        parts.append(f"written as numbers ({spelling.epoch})" if spelling.epoch else date_format)
    if spelling.zone:
        parts.append(f"zone {spelling.zone}")
    if spelling.decimal == ",":
        parts.append("decimal comma")
    if spelling.thousands:
        parts.append(f"thousands as 1{spelling.thousands[0]}000")
    if spelling.symbols:
        parts.append(f"with {spelling.symbols}")
    if spelling.accounting:
        parts.append("negatives in brackets")
    if spelling.missing:
        parts.append(f"blank if {' or '.join(map(words.word, spelling.missing))}")
    return ", ".join(parts)


def _examples(summary: ColumnSummary) -> str:
    def spelt(value: Value) -> str:
        if isinstance(value, float):
            return show(float(f"{value:.10g}"))
        return words.word(value[:60] + "…" if isinstance(value, str) and value[60:] else value)

    texts = [spelt(value) for value in summary.examples]
    if summary.column.is_ordered and summary.distinct > len(texts):
        return " to ".join(texts)
    return ", ".join([*texts, "…"] if summary.distinct > len(texts) else texts)
