"""The report of `diff`, as text, JSON, Markdown and a page."""

from dataclasses import dataclass, replace
from typing import Any

from rulegen.check.diff import Difference, Disagreement
from rulegen.check.rule_changes import Verdict, rule_changes, step_between
from rulegen.errors import plural
from rulegen.interface import option_name
from rulegen.model.language import words
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report import difference as describe
from rulegen.report.decisions import decision_changes
from rulegen.report.document import Block, Bullets, Document, Heading, Paragraph, Table, text_lines
from rulegen.report.reasons import describe_reason

MOST_MARKDOWN_ROWS = 100  # in one table, as a comment on a pull request has a limited length


@dataclass(frozen=True, repr=False)
class Diff:
    """What `Model.diff` returns. It prints as its report."""

    difference: Difference
    names: tuple[str, str] = ("", "")  # of the two rule files
    all_regions: bool = False  # also show the regions that have no rows

    @property
    def equivalent(self) -> bool:
        return self.difference.equivalent

    @property
    def rows(self) -> int | None:
        return self.difference.impact.rows if self.difference.impact else None

    @property
    def changed_rows(self) -> int | None:
        return self.difference.impact.changed_rows if self.difference.impact else None

    @property
    def figures(self) -> dict[str, Any]:
        """What `diff --json` prints."""
        difference = self.difference
        regions = [
            {
                "when": words.sentence(region.when, difference.columns),
                "unless": [words.sentence(when, difference.columns) for when in region.unless],
                "old": {"id": region.old.id, "then": region.old.then},
                "new": {"id": region.new.id, "then": region.new.then},
                "rows": region.rows,
            }
            for region in self._shown
        ]
        return {
            "equivalent": self.equivalent,
            "fingerprints": [difference.old.fingerprint, difference.new.fingerprint],
            "rows": self.rows,
            "changed_rows": self.changed_rows,
            "complete": difference.complete,
            "regions": regions,
            "notes": self._notes(describe.moves_to_fallback(difference)),
        }

    def text(self, width: int = 100) -> str:
        return Document(self._blocks(width)).text()

    def _repr_html_(self) -> str:
        from rulegen.report import notebook

        hint = "print(diff) gives the full text, and diff.html() returns the whole page."
        return notebook.html(self._blocks(None), hint)

    def _blocks(self, width: int | None) -> list[Block]:
        """Describe the change. With a `width`, the table of regions is wrapped as text."""
        difference, left_out = self.difference, []
        head = ["If", "Was", "Now", "Rows" if self.rows else ""]
        regions = Table(head, list(map(self._cells, self._shown)), left=(0, 1, 2), wrapped=0)
        if difference.complete and (hidden := len(difference.regions) - len(regions.rows)):
            option = option_name("all_regions", True)
            left_out = [f"Left out: {plural(hidden, 'region')} with no rows. {option} shows them."]
        return [
            Paragraph(self._summary()),
            decision_changes(difference),
            describe.swap_table(difference.impact),
            regions if width is None else Paragraph(text_lines(regions, width)),
            Paragraph(left_out),
            Paragraph(describe.moves_to_fallback(difference)),
            Bullets(self._notes([])),
        ]

    __repr__ = text

    @words.isolating()
    def markdown(self) -> str:
        """Describe the change for a pull request."""
        old, new = self.difference.old, self.difference.new
        step = step_between(old, new)
        rules = [
            [
                change.verdict,
                _rule_cell(change.old, old),
                _rule_cell(change.new, new),
                words.printable(describe_reason(change, step)),
            ]
            for change in describe.by_verdict(rule_changes(old.snapshot, new, step))
            if change.verdict is not Verdict.KEPT
        ]
        blocks: list[Block] = [
            Heading(f"Change to the rules for {words.word(new.outcome.target)}", level=3),
            Paragraph([" ".join(self._summary())]),
            decision_changes(self.difference),
            *_shortened(Table(["Rule", "Before", "After", "Reason"], rules, left=range(4))),
            *_shortened(describe.swap_table(self.difference.impact)),
            Bullets(notes := self._notes(describe.moves_to_fallback(self.difference))),
        ]
        # A document has no code spans, so this last bullet is written as Markdown.
        fingerprints = f"- Fingerprint: `{old.fingerprint}` → `{new.fingerprint}`\n"
        return Document(blocks).markdown() + ("" if notes else "\n") + fingerprints

    def html(self) -> str:
        """Return the page for approving the change."""
        from rulegen.report.page import change as change_page

        return change_page.html(self.difference, self.names, self._shown)

    @property
    def _shown(self) -> list[Disagreement]:
        return [r for r in self.difference.regions if r.rows != 0 or self.all_regions]

    def _summary(self) -> list[str]:
        difference, answer = self.difference, describe.answer_noun(self.difference)
        if self.equivalent:
            return [f"Equivalent: the two rule sets give every row the same {answer}."]
        headline = "The two rule sets differ."
        if not difference.complete:
            shown = f"the first {len(self._shown):,}. Give a table to see those with the most rows"
            if self.rows:
                shown = f"{len(self._shown):,} of those with the most rows"
            headline = (
                f"The two rule sets answer differently in too many regions to list. Shown: {shown}."
            )
        elif difference.regions:
            regions = plural(len(difference.regions), "region")
            headline = f"The two rule sets answer differently in {regions} of the input values."
        if not ((impact := difference.impact) and impact.rows):
            return [headline]
        rows = f"{impact.changed_rows:,} of {plural(impact.rows, 'row')}"
        share = words.percent(impact.changed_rows / impact.rows)
        changed = f"The {answer} changes for {rows} ({share})."
        return [headline, changed, *describe.ups_and_downs(difference)]

    def _notes(self, moves: list[str]) -> list[str]:
        """List the closing remarks. The text passes no `moves`, as it sets them apart."""
        return [
            *describe.changed_settings(self.difference),
            *describe.changed_readings(self.difference),
            *moves,
            *describe.other_notes(self.difference),
        ]

    def _cells(self, region: Disagreement) -> list[str]:
        columns = self.difference.columns
        when = "\n  and ".join(words.phrases(region.when, columns)) or "any row"
        when += "".join(f"\n  unless {words.sentence(other, columns)}" for other in region.unless)
        answers = [f"{words.word(rule.then)} ({rule.id})" for rule in (region.old, region.new)]
        return [when, *answers, "" if region.rows is None else f"{region.rows:,}"]


def _rule_cell(rule: Rule | None, rule_set: RuleSet) -> str:
    if not rule:
        return ""
    remarks = "".join(f" ({words.printable(text)})" for text in (rule.name, rule.note) if text)
    when = words.sentence(rule.when, rule_set.column)
    return f"{rule.id}: {when} → {words.word(rule.then)}{remarks}"


def _shortened(table: Table) -> list[Block]:
    shown, rest = table.rows[:MOST_MARKDOWN_ROWS], table.rows[MOST_MARKDOWN_ROWS:]
    return [replace(table, rows=shown), Paragraph([f"And {len(rest):,} more."] if rest else [])]
