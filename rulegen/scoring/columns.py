"""Read the columns that saved rules need from a new table."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.data import kinds
from rulegen.data.cells import Cells
from rulegen.data.dates import date_column
from rulegen.data.numbers import Numbers
from rulegen.data.raw import Raw
from rulegen.data.table import CORRECT_IT, Feature, Targets, across_cores, encode
from rulegen.data.training import labelled, look, targets_of
from rulegen.errors import RulegenError, note, quoted, some
from rulegen.model import limits
from rulegen.model.columns import Column, Kind, Label, Spelling
from rulegen.model.outcomes import Classes
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions


def saved_features(raw: Raw, rule_set: RuleSet, reading: ReadOptions) -> dict[str, Feature]:
    """The columns that the rules use. Kinds are as saved; this file may spell cells its own way."""
    used = rule_set.used
    names = [raw.find(column.name) for column in used]
    if len(set(names)) < len(names):
        alike = [column.name for column, name in zip(used, names) if names.count(name) > 1]
        raise RulegenError(f"{raw.name} has one column for {some(alike)}. The rules need each.")
    looks = across_cores(
        lambda j: look(raw, names[j], used[j].spelling.missing), range(len(used)), len(raw)
    )
    decimal = reading.decimal or kinds.decimal_mark(numbers for _, numbers in looks)
    spelt = [
        (cells, _as_spelt(cells, numbers, column, decimal, reading.date_format))
        for (cells, numbers), column in zip(looks, used)
    ]
    found = across_cores(lambda pair: encode(*pair), spelt, len(raw))
    return {feature.column.name: feature for feature in found}


def _as_spelt(
    cells: Cells, numbers: Numbers | None, saved: Column, decimal: str | None, dates: str | None
) -> Column:
    if "%" in saved.spelling.symbols and not (numbers and numbers.symbol):
        note(
            f"{cells.raw.name}: {quoted(cells.name)} has no % signs, unlike in training, where 5% "
            "was read as 5. A workbook stores it as 0.05, so export one as CSV."
        )
    if numbers is None or not len(cells.texts):
        return saved
    plain = Column(saved.name, saved.kind, Spelling(saved.spelling.missing))
    if saved.kind == "date":
        return date_column(cells, plain, dates or saved.spelling.date_format, sure=True) or saved
    # A sign that training did not have changes the unit: 5% is not 5.
    if saved.kind == "numeric" and numbers.fits.all() and numbers.symbol in saved.spelling.symbols:
        known = (
            saved.spelling.decimal
            if saved.spelling.thousands or saved.spelling.decimal == ","
            else None
        )
        return numbers.column(plain, decimal or known)
    return saved


def target_column(rule_set: RuleSet) -> Column:
    first = rule_set.outcome.classes[0]
    kind: Kind = (
        "nominal" if isinstance(first, str) else "boolean" if isinstance(first, bool) else "numeric"
    )
    markers = tuple(rule_set.provenance.options.get("missing", ()))
    return Column(rule_set.outcome.target, kind, Spelling(markers))


def outcome_with(rule_set: RuleSet, values: Sequence[Label], source: str) -> Classes:
    """The saved outcome, with any of these target values that training never had."""
    outcome = rule_set.outcome
    assert isinstance(outcome, Classes)
    if len(values) > 2 * limits.CLASSES or all(outcome.position(v) is None for v in values):
        raise RulegenError(
            f"{source}: the target holds {some(values) or 'nothing'}, but the rules answer "
            f"{some(outcome.classes)}. Spell the classes as in training."
        )
    return outcome.including(values)


def saved_targets(raw: Raw, rule_set: RuleSet, name: str) -> tuple[Raw, Targets]:
    """The rows that have a value in the column `name`, and those values."""
    column = replace(target_column(rule_set), name=name)
    try:
        target = encode(Cells.of(raw, name, column.spelling.missing), column)
    except RulegenError as error:
        problem = str(error).removesuffix(CORRECT_IT)
        raise RulegenError(
            f"{problem}The rules answer {some(rule_set.outcome.classes)}; spell the classes so."
        ) from None
    known = labelled(raw, target)
    outcome = outcome_with(rule_set, target.values.tolist(), raw.name)
    return raw if known.all() else raw.keep(known), targets_of(outcome, target, known)
