"""Run saved rules over a table inside its database."""

from collections.abc import Callable, Mapping
from typing import Any

from rulegen.data import scoring
from rulegen.data.raw import find_column
from rulegen.data.table import Feature, feature_of
from rulegen.db.stored import MOST_LISTED, Listed, Source, Stored, rule_number
from rulegen.errors import RulegenError, note, plural, quoted
from rulegen.model.columns import BOOLEAN_WORDS, Column, Label
from rulegen.model.rules import Counts, RuleSet


def respelt(column: Column, rule_set: RuleSet) -> Callable[[Any], Any]:
    """Undo a loader's turning Yes and No into booleans, where the rules show the spelling."""
    named = [
        v for r in rule_set.everything for t in r.when if t.column == column.name for v in t.values
    ]
    texts = [str(text) for text in (rule_set.classes if column.name == rule_set.target else named)]
    if column.kind != "nominal" or not all(text.lower() in BOOLEAN_WORDS for text in texts):
        return lambda cell: cell
    spelt = {False: "no", True: "yes"} | {BOOLEAN_WORDS[text.lower()]: text for text in texts}
    return lambda cell: spelt[cell] if isinstance(cell, bool) else cell


def tally(
    source: Source,
    rule_set: RuleSet,
    columns: Mapping[str, Stored],
    target: Listed | None,
    width: int,
) -> list[Counts]:
    """The rows of each class that each rule answers. The target's values are class positions."""
    counts = [[0] * width for _ in rule_set.everything]
    inner = (
        f"SELECT {rule_number(rule_set, columns)} AS r, {target.value if target else 0} AS y FROM"
        f" {source.rows}"
    )
    for rule, cell, rows in source.db.stream(
        f"SELECT r, y, COUNT(*) FROM ({inner}) AS fired GROUP BY r, y"
    ):
        if target and cell is not None and cell not in target.meaning:
            raise source.changed()
        if (label := target.read(cell) if target else 0) is not None:
            counts[rule][label] += rows
    return [tuple(row) for row in counts]


class Saved:
    def __init__(self, source: Source, rule_set: RuleSet, target: str | None) -> None:
        self.source, self.rule_set = source, rule_set
        names = {c: find_column(c.name, list(source.types), source.name) for c in rule_set.used}
        listed = [name for c, name in names.items() if c.kind in ("nominal", "boolean")]
        self._cells = source.distinct(
            listed + [target] * (target is not None) if target else listed
        )
        self.columns = {c.name: self._stored(c, name) for c, name in names.items()}
        self.classes: list[Label] = []
        self.target = self._target(target) if target else None

    def _meaning(self, column: Column, name: str, cells: Mapping[Any, int]) -> dict[Any, Any]:
        if len(cells) > MOST_LISTED:
            raise RulegenError(
                f"{self.source.name}: {quoted(name)} has over {MOST_LISTED:,} values, the limit."
            )
        spell = respelt(column, self.rule_set)
        try:
            return {cell: column.read(spell(cell)) for cell in cells}
        except RulegenError as error:
            raise RulegenError(f"{self.source.name}: {error}. Convert it in a --query.") from None

    def _stored(self, column: Column, name: str) -> Stored:
        source = self.source
        if column.kind in ("nominal", "boolean"):
            return source.listed(column, name, self._meaning(column, name, self._cells[name]))
        stored = source.measured(column, name)
        if source.kind(name) != column.kind:  # SQL takes any text that it cannot read for missing
            query = (
                f"SELECT DISTINCT {source.cell(name)} FROM {source.rows} WHERE {stored.value} IS"
                " NULL LIMIT 1000"
            )
            unread = self._meaning(column, name, {row[0]: 1 for row in source.db.rows(query)})
            if odd := [cell for cell, value in unread.items() if value is not None]:
                raise RulegenError(
                    f"{source.name}: SQL cannot read {quoted(odd[0])} in {quoted(name)}. Convert it"
                    " in a --query."
                )
        return stored

    def _target(self, name: str) -> Listed:
        column = scoring.target_column(self.rule_set)
        meaning = self._meaning(column, name, self._cells[name])
        values = sorted(set(meaning.values()) - {None})
        self.classes, positions = scoring.class_positions(self.rule_set, values, self.source.name)
        position = dict(zip(values, positions))
        return self.source.listed(
            column, name, {cell: position.get(v) for cell, v in meaning.items()}
        )

    def tally(self) -> list[Counts]:
        counts = tally(
            self.source, self.rule_set, self.columns, self.target, len(self.classes) or 1
        )
        [(rows,)] = self.source.db.rows(f"SELECT COUNT(*) FROM {self.source.rows}")
        counted = sum(map(sum, counts))
        if not counted:
            raise RulegenError(f"{self.source.name} has no rows to check. Give it some.")
        if self.target and rows > counted:
            note(f"{self.source.name}: left out {plural(rows - counted, 'row')} with no class.")
        return counts

    def fallen(self, most: int) -> tuple[dict[str, Feature], int]:
        """Some of the rows that no rule answers, and how many."""
        values = ", ".join(stored.value for stored in self.columns.values()) or "1"
        where = f"{rule_number(self.rule_set, self.columns)} >= {len(self.rule_set.rules)}"
        rows = self.source.db.rows(
            f"SELECT {values} FROM {self.source.rows} WHERE {where} LIMIT {most}"
        )
        with self.source.unchanged():
            return {
                name: feature_of(self.rule_set.column[name], [stored.read(row[j]) for row in rows])
                for j, (name, stored) in enumerate(self.columns.items())
            }, len(rows)
