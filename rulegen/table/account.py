"""One short account of a table: what was read, which columns were left out, and what to check.

The code that decides about a column reports it here as data. While an account is open, the reports
are gathered and given together. At any other time each report is given at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from rulegen.errors import Note, held_notes, note, plural, quoted, warn
from rulegen.interface import option_name
from rulegen.table.column_status import ColumnStatus, Reason, record_status, recording_statuses

MOST_LINES = 4  # for one reason or one kind of warning; further columns share a line
MOST_NAMES = 6  # on one line

# Each text follows the names of one or more columns, and {} stands for the status's detail.
LEFT_OUT = {
    Reason.IDENTIFIER: "looks {}",
    Reason.TEXT: "looks like {}",
    Reason.TOO_MANY_VALUES: "has over {} different values",
    Reason.SHARED_NAME: "several columns have this name",
    Reason.TIED: "could undo the direction that was set for a value derived from it",
    Reason.EMPTY: "is blank in every row",
    Reason.CONSTANT: "has the same value in every row",
    Reason.ROLE: "is named by {}",
    Reason.IGNORED: "is excluded by {}",
}
USED = {
    Reason.WORDS_ONLY: "holds {}, so rules may test its common words but not whole values",
    Reason.HOUR_ONLY: "holds times of day, so only the hour is used",
    Reason.CODES: "{}, so its numbers are read as codes and never cut into ranges",
    Reason.KEPT_IDENTIFIER: "looks {}, but this algorithm uses every column",
}
REQUESTED = (Reason.TARGET, Reason.ROLE, Reason.IGNORED)  # the user chose these


class ColumnWarning(NamedTuple):
    column: str
    topic: str  # it completes "Also with…", and groups the warnings of one kind
    problem: str
    advice: str


@dataclass
class Account:
    source: str
    names: Sequence[str]
    rows: int | None
    statuses: Mapping[str, ColumnStatus]
    notes: list[Note] | None  # where notes went when it was opened
    advice: list[str] = field(default_factory=list)
    derived: list[str] = field(default_factory=list)
    evidence: dict[str, ColumnWarning] = field(default_factory=dict)
    warnings: list[ColumnWarning] = field(default_factory=list)

    def give(self, is_complete: bool) -> None:
        """Give the account as one note, and then the warnings. A clean table gets neither."""
        if self.derived or any(s.reason not in REQUESTED for s in self.statuses.values()):
            note("\n".join([self._headline(is_complete), *self._body()]))
        unexplained = [w for name, w in self.evidence.items() if not self._has_line(name)]
        position = {name: number for number, name in enumerate(self.names)}
        # Columns are read on several threads, so their warnings arrive in any order.
        _give_warnings(sorted(self.warnings + unexplained, key=lambda w: position.get(w.column, 0)))

    def _has_line(self, name: str) -> bool:
        """Whether the account is sure to be given, with a line for this column."""
        return name in self.statuses and self.statuses[name].reason not in REQUESTED

    def _headline(self, is_complete: bool) -> str:
        size = plural(len(self.names), "column")
        if self.rows is not None:
            size = f"{plural(self.rows, 'row')} and {size}"
        headline = f"Read {size} from {self.source}."
        reasons = {name: status.reason for name, status in self.statuses.items()}
        targets = [name for name in reasons if reasons[name] is Reason.TARGET]
        if not (is_complete and targets):
            return headline
        used = sum(name not in reasons or reasons[name] in USED for name in self.names)
        inputs = f" from {plural(used, 'column')}" if used else ""  # else from derived values
        return f"{headline} Learning {quoted(targets[0])}{inputs}."

    def _body(self) -> list[str]:
        lines = [
            *_status_lines("Left out", LEFT_OUT, self.statuses, self.evidence),
            *_status_lines("Used", USED, self.statuses, self.evidence),
        ]
        advice = list(self.advice)
        if self.derived:
            lines.append(f"Added derived values: {_listed(self.derived)}.")
            advice.append(f"To leave out a derived value, use {option_name('ignore')}.")
        return [f"  {line}" for line in (*lines, *dict.fromkeys(advice))]


_account: ContextVar[Account | None] = ContextVar("account", default=None)


@contextmanager
def accounting_for(source: str, names: Sequence[str], rows: int | None = None) -> Iterator[None]:
    """Gather the reports on a table's columns, and give them at the end, even after an error."""
    with recording_statuses() as statuses:
        account = Account(source, names, rows, statuses, held_notes())
        token, is_complete = _account.set(account), False
        try:
            yield
            is_complete = True
        finally:
            _account.reset(token)
            account.give(is_complete)


def _open_account() -> Account | None:
    """Return the open account, unless the current work holds back its own notes."""
    account = _account.get()
    return account if account and account.notes is held_notes() else None


def report_status(name: str, reason: Reason, detail: str = "", *advice: str) -> None:
    """Record why a column is not an ordinary input, and tell the user how to change that."""
    record_status(name, reason, detail)
    if account := _open_account():
        account.advice += advice
        return
    statuses = {name: ColumnStatus(reason, detail)}
    lines = _status_lines("Left out", LEFT_OUT, statuses, {})
    lines += _status_lines("Used", USED, statuses, {})
    note(" ".join([*lines, *advice]))


def report_derived(names: Sequence[str]) -> None:
    """Tell the user about values that were derived without being asked for."""
    if account := _open_account():
        account.derived += names
    elif names:
        note(f"Added derived values: {_listed(names)}.")


def warn_of_column(warning: ColumnWarning) -> None:
    """Warn that a column may have been misread."""
    if account := _open_account():
        account.warnings.append(warning)
    else:
        _give_warnings([warning])


def report_evidence(warning: ColumnWarning) -> None:
    """Add a finding to the column's line in the account, or warn of it if there is no such line."""
    if account := _open_account():
        account.evidence[warning.column] = warning
    else:
        _give_warnings([warning])


def _status_lines(
    verb: str,
    texts: Mapping[Reason, str],
    statuses: Mapping[str, ColumnStatus],
    evidence: Mapping[str, ColumnWarning],
) -> list[str]:
    """Return a line for each explanation. Columns with the same explanation share a line."""
    lines = []
    for reason, text in texts.items():
        names_by_explanation = defaultdict(list)
        for name, status in statuses.items():
            if status.reason is reason:
                detail = option_name(status.detail) if reason in REQUESTED else status.detail
                finding = f" {evidence[name].problem}" if name in evidence else ""
                names_by_explanation[f"{text.format(detail)}.{finding}"].append(name)
        groups = list(names_by_explanation.items())
        for explanation, names in groups[:MOST_LINES]:
            subject = "it " if len(names) == 1 else "each "
            if reason is Reason.SHARED_NAME:
                subject = ""
            lines.append(f"{verb} {_listed(names)}: {subject}{explanation}")
        if others := [name for _, names in groups[MOST_LINES:] for name in names]:
            lines.append(f"{verb} for the same reason: {_listed(others)}.")
    return lines


def _give_warnings(warnings: Iterable[ColumnWarning]) -> None:
    """Give one warning for each topic, with each piece of advice once."""
    by_topic = defaultdict(list)
    for warning in dict.fromkeys(warnings):
        by_topic[warning.topic].append(warning)
    for topic, group in by_topic.items():
        shown, others = group[:MOST_LINES], [warning.column for warning in group[MOST_LINES:]]
        lines = [warning.problem for warning in shown]
        if others:
            lines.append(f"Also with {topic}: {_listed(others)}.")
        lines += dict.fromkeys(warning.advice for warning in shown if warning.advice)
        warn((" " if len(group) == 1 else "\n  ").join(lines))


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(map(quoted, names[:MOST_NAMES]))
    return shown if len(names) <= MOST_NAMES else f"{shown} and {len(names) - MOST_NAMES:,} more"
