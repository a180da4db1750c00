"""The report of `diff`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulegen.errors import plural
from rulegen.model.columns.column import Column
from rulegen.model.language import words
from rulegen.model.language.words import amount, word
from rulegen.model.outcomes.base import Outcome, Sample, Statistics, total
from rulegen.model.predicates.regions import When
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet
from rulegen.report import layout


class Side(NamedTuple):
    rule_set: RuleSet
    sample: Sample | None = None  # on the data, if that has the outcome
    rows: Mapping[str, int] | None = None  # of the data that each rule answers, if any


@dataclass(frozen=True)
class Disagreement:
    """The rows that pass `when` and none of `unless`."""

    old: Rule
    new: Rule
    when: When
    unless: list[When]
    rows: int | None = None


@dataclass(frozen=True, repr=False)
class Difference:
    regions: list[Disagreement]
    read_differently: list[str]  # changes of meaning that no region can state
    notes: list[str]  # changes that leave every label as it was
    sides: tuple[Side, Side]
    columns: Mapping[str, Column]  # that the regions test
    answer: str = "label"  # what the rules give
    to_fallback: Sequence[
        tuple[str, str]
    ] = ()  # the ids of a rule, and of a fallback that took over
    fallen_rows: int | None = None
    swaps: Sequence[Sequence[str]] = ()  # a table of the rows that go from one answer to another
    all_regions: bool = False
    rows: int | None = None
    changed_rows: int | None = None
    complete: bool = True  # otherwise they differ in too many regions to list
    source: str = ""  # the name of the data
    names: tuple[str, str] = ("", "")  # of the two files
    shifts: Sequence[tuple[float, int]] = ()  # of a quantity: how far so many rows' answer moves

    @property
    def settings(self) -> list[str]:
        return settings_changed(*(side.rule_set for side in self.sides))

    @property
    def figures(self) -> dict[str, Any]:
        """What `diff --json` prints."""
        regions = [
            {
                "when": words.sentence(own.when, self.columns),
                "unless": [words.sentence(other, self.columns) for other in own.unless],
                "old": {"id": own.old.id, "then": own.old.then},
                "new": {"id": own.new.id, "then": own.new.then},
                "rows": own.rows,
            }
            for own in self.shown
        ]
        return {
            "equivalent": self.equivalent,
            "fingerprints": [side.rule_set.fingerprint for side in self.sides],
            "rows": self.rows,
            "changed_rows": self.changed_rows,
            "complete": self.complete,
            "regions": regions,
            "notes": [*self.settings, *self.read_differently, *self.moves(), *self.notes],
        }

    def ups_and_downs(self) -> list[str]:
        found = []
        for way, sign in (("up", 1), ("down", -1)) if self.shifts else ():
            own = [(sign * shift, rows) for shift, rows in self.shifts if sign * shift > 0 and rows]
            if not (rows := sum(rows for _, rows in own)):
                found.append(f"None goes {way}.")
                continue
            mean, most = sum(shift * n for shift, n in own) / rows, max(own)[0]
            by = f"by {amount(mean, 3)} on average and {amount(most, 3)} at most"
            found.append(f"{plural(rows, 'row')} {'goes' if rows == 1 else 'go'} {way}, {by}.")
        return found

    @property
    def equivalent(self) -> bool:
        return self.complete and not self.regions and not self.read_differently

    @property
    def shown(self) -> list[Disagreement]:
        return [region for region in self.regions if region.rows != 0 or self.all_regions]

    @property
    def selection(self) -> str:
        """Where the regions are not complete."""
        if self.rows:
            return f"Shown: {len(self.shown):,} of those with the most rows."
        return f"Shown: the first {len(self.shown):,}. Give DATA to see those with the most rows."

    def moves(self) -> list[str]:
        if not self.to_fallback or self.fallen_rows == 0:
            return []
        moves = words.first_few([f"{old} to {new}" for old, new in self.to_fallback], 8)
        which = "Some rows" if self.fallen_rows is None else plural(self.fallen_rows, "row")
        verb = "moves" if self.fallen_rows == 1 else "move"
        return [f"{which} {verb} from a rule to a fallback: {moves}."]

    def text(self, width: int = 100) -> str:
        lines = ["The two differ."]
        if self.equivalent:
            lines = [f"Equivalent: the two give every row the same {self.answer}."]
        elif not self.complete:
            lines = [f"The two answer differently in too many regions to list. {self.selection}"]
        elif self.regions:
            lines = [f"The two answer differently in {plural(len(self.regions), 'region')}."]
        if self.rows and self.changed_rows is not None and not self.equivalent:
            changed = f"{self.changed_rows:,} of {plural(self.rows, 'row')}"
            share = words.percent(self.changed_rows / self.rows)
            lines.append(f"The {self.answer} changes for {changed} ({share}).")
            lines += self.ups_and_downs()
        if self.swaps[1:]:
            lines += ["", *layout.table(self.swaps, (0, 1))]
        if shown := self.shown:
            rows = [
                ["If", "Was", "Now", "Rows" if self.rows else ""],
                *(_cells(own, self.columns) for own in shown),
            ]
            lines += ["", *layout.table(rows, (0, 1, 2), 0, width)]
        if self.complete and (hidden := len(self.regions) - len(shown)):
            lines += [
                "",
                f"Left out: {plural(hidden, 'region')} with no rows. --all-regions shows them.",
            ]
        if moves := self.moves():
            lines += ["", *moves]
        if remarks := self.settings + self.read_differently + self.notes:
            lines += ["", *remarks]
        return "\n".join(lines) + "\n"

    __repr__ = text


def settings_changed(old: RuleSet, new: RuleSet) -> list[str]:
    def stated(rule_set: RuleSet) -> dict[str, str | None]:
        outcome, (cutoff, unknown) = rule_set.outcome, rule_set.settings
        budget, precision = (getattr(outcome, name, None) for name in ("budget", "precision"))
        return {
            "The answer for unknown values": None if unknown is None else word(unknown),
            "The cutoff": None if cutoff is None else words.percent(cutoff),
            "The positive class": None if outcome.positive is None else word(outcome.positive),
            "The budget": budget and str(budget),
            "The least precision": precision and words.percent(precision),
        }

    return [
        f"{what} was {was or 'not set'}, and is now {now or 'not set'}."
        for (what, was), now in zip(stated(old).items(), stated(new).values())
        if was != now
    ]


def _cells(region: Disagreement, columns: Mapping[str, Column]) -> list[str]:
    when = "\n  and ".join(words.phrases(region.when, columns)) or "any row"
    when += "".join(f"\n  unless {words.sentence(other, columns)}" for other in region.unless)
    answers = [f"{words.word(rule.then)} ({rule.id})" for rule in (region.old, region.new)]
    return [when, *answers, "" if region.rows is None else f"{region.rows:,}"]


def swap_table(
    pairs: Sequence[tuple[Rule, Rule]],
    rows: Sequence[int],
    outcome: Outcome | None,
    actual: Sequence[Statistics],
) -> list[list[str]]:
    """The swap sets: for each change of answer, its rows and, if known, what they really were."""
    swaps: dict[tuple[str, str], list[int]] = {}
    for j, (before, after) in enumerate(pairs):
        swaps.setdefault((word(before.then), word(after.then)), []).append(j)
    heading, table = ["Was", "Now", "Rows"], []
    if outcome:
        heading += [f"Actually {word(label)}" for label in outcome.classes] or ["Actual mean"]
    is_amount = all(isinstance(rule.then, float) for pair in pairs for rule in pair)
    for answers, own in sorted(
        swaps.items(), key=lambda item: (-sum(rows[j] for j in item[1]) * is_amount, item[0])
    ):
        table.append([*answers, f"{sum(rows[j] for j in own):,}"])
        if outcome:
            real = total(actual[j] for j in own)
            mean = [] if outcome.classes else [amount(outcome.level(real) if real.rows else None)]
            table[-1] += mean or [f"{n:,}" for n in outcome.counts(real)]
    return [heading, *(row for row in table if row[0] != row[1])]
