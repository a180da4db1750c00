"""Read the texts of `edit`'s options as typed edits."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from string import ascii_lowercase

from rulegen.errors import RulegenError, note, option_error, quoted, suggest
from rulegen.formats.raw import find_column
from rulegen.interface import option_label, option_name
from rulegen.model.columns.column import Column, Label, matching, show
from rulegen.model.history.edits import (
    Add,
    Answer,
    Drop,
    Edit,
    Grow,
    Merge,
    Move,
    Name,
    Note,
    Settings,
    Split,
)
from rulegen.model.language.notation import FormulaParser, column_for
from rulegen.model.language.parser import ConditionParser, known_values, typed_bound
from rulegen.model.outcomes.classes import find_class, same_number
from rulegen.model.predicates.conditions import Condition, as_written
from rulegen.model.predicates.regions import Space, When
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import typed_answer
from rulegen.options import EditOptions

EDIT_OPTIONS: tuple[str, ...] = (
    "move",
    "answer",
    "add",
    "drop",
    "split",
    "grow",
    "merge",
    "cutoff",
)
EDIT_OPTIONS += ("name", "note", "on_unknown")


def read_edits(
    rule_set: RuleSet, options: EditOptions, table_values: Sequence[Condition] = ()
) -> tuple[RuleSet, list[Edit], Settings]:
    """Return the rules with any newly derived values, the edits in order, and the new settings."""
    if not options.given:
        *others, last = map(option_name, EDIT_OPTIONS)
        raise RulegenError(f"Name an edit: {', '.join(others)} or {last}.")
    outcome, unknown = rule_set.outcome, rule_set.unknown
    if options.on_unknown is not None:
        unknown = typed_answer(options.on_unknown, outcome, "on_unknown")
    labels = [*outcome.classes, *outcome.actions, *([] if unknown is None else [unknown])]
    is_text = outcome.answer_type is str
    labels = [label for label in dict.fromkeys(labels) if isinstance(label, str) == is_text]

    def answer(text: str, option: str) -> Label:
        if not outcome.classes:
            return typed_answer(text, outcome, option)
        if any(_is_near(text, show(label)) or same_number(text, label) for label in labels):
            return find_class(text, labels, option)  # a slip must make no new label
        labels.append(action := typed_answer(text, outcome, option))
        note(
            f"{option_label(option)}: {quoted(action)} is a new action: no rule gave this answer"
            " before."
        )
        return action

    edits: list[Edit] = [_move(rule_set, text) for text in options.move]
    for rule_id, text in (_id_and_text(given, "answer") for given in options.answer):
        edits.append(Answer(rule_id, answer(text, "answer")))
    known = rule_set.tests | {
        t.column: [t, *rule_set.tests.get(t.column, ())] for t in table_values
    }
    for place, given in enumerate(options.add):
        parser = ConditionParser(given, rule_set.column, option_name("add"), known)
        predicate, text = parser.rule()
        when = as_written(predicate)
        used = {*rule_set.column, *(test.column for test in when)}
        columns = tuple(column for name, column in parser.column.items() if name in used)
        rule_set = replace(rule_set, columns=columns)
        edits.append(Add(when, answer(text, "add"), place))
        _check_added(when, rule_set, given)
    for given in options.split:
        rule_set, split = read_split_edit(rule_set, given)
        edits.append(split)
    edits += (Grow(given.strip()) for given in options.grow)
    edits += _merges(options.merge)
    edits += map(Drop, _dropped(rule_set, options.drop))
    edits += (Name(*_id_and_text(given, "name")) for given in options.name)
    edits += (Note(*_id_and_text(given, "note")) for given in options.note)
    new_unknown = None if options.on_unknown is None else unknown
    return rule_set, edits, Settings(options.cutoff, new_unknown)


def _is_near(text: str, label: str) -> bool:
    """Whether it is that label, or a slip of a letter or two would give it."""
    text, label = text.casefold(), label.casefold()
    shared = sum(block.size for block in SequenceMatcher(None, text, label).get_matching_blocks())
    slips, allowed = max(len(text), len(label)) - shared, 1 + (len(label) >= 8)
    is_alike = shared >= 2 or text[:1] == label[:1] or sorted(text) == sorted(label)
    return label.startswith(text) or (is_alike and slips <= allowed)


def _ids(given: str) -> list[str]:
    return re.findall(r"[^\s,]+", given) or [given]


def _merges(given: Sequence[str]) -> list[Merge]:
    """Read each text as one merge. Rules that stand alone, as in ["R2", "R3"], merge together."""
    merges, lone_rules = [], []
    for ids in map(_ids, given):
        if len(ids) == 1 and not ids[0].upper().startswith("N"):
            lone_rules += ids
        else:
            merges.append(Merge(tuple(ids)))
    return [*merges, Merge(tuple(lone_rules))] if lone_rules else merges


def _dropped(rule_set: RuleSet, given: Sequence[str]) -> list[str]:
    """Return the ids of the rules to drop. R3 stands for R3a and R3b."""
    rule_ids = []
    for wanted in (rule_id for text in given for rule_id in _ids(text)):
        parts = (r.id for r in rule_set.rules if r.id.rstrip(ascii_lowercase) == wanted.upper())
        rule_ids += list(parts) or [rule_set.find(wanted, "drop").id]
    return list(dict.fromkeys(rule_ids))


def read_split_edit(rule_set: RuleSet, given: str) -> tuple[RuleSet, Split]:
    """Read ID=COLUMN or ID=COLUMN:PLACE. The column's name may have a colon of its own."""
    rule_id, text = _id_and_text(given, "split")
    ends = [len(text), *(colon.start() for colon in reversed(list(re.finditer(":", text))))]
    end = next((j for j in ends if matching(text[:j], list(rule_set.column))), min(ends))
    column = _column(rule_set, text[:end], "split")
    if column.name not in rule_set.column:
        rule_set = replace(rule_set, columns=(*rule_set.columns, column))
    return rule_set, Split(rule_id, column.name, text[end + 1 :].strip() if text[end:] else None)


def _column(rule_set: RuleSet, name: str, option: str) -> Column:
    """Find a column by its name, or derive it from an expression."""
    if not matching(name, list(rule_set.column)) and re.search(r"[-+*/(]", name):
        formula = FormulaParser(name, rule_set.column, option_name(option)).formula()
        return column_for(formula, rule_set.column, "aside")
    return rule_set.column[
        find_column(name, list(rule_set.column), f"{option_label(option)}: the rule file")
    ]


def _id_and_text(given: str, option: str) -> tuple[str, str]:
    rule_id, equals, text = given.partition("=")
    if not equals:
        form = "ID=TEXT, as in R3=…"
        raise RulegenError(f"{option_name(option)} needs {form}, not {quoted(given)}.", option)
    return rule_id.strip(), text.strip()


def _move(rule_set: RuleSet, given: str) -> Move:
    name, _, ends = given.rpartition("=")
    if not name or ends.count(":") != 1:
        form = "COLUMN=OLD:NEW, as in age=35.5:35"
        raise RulegenError(f"{option_name('move')} needs {form}, not {quoted(given)}.", "move")
    column = _column(rule_set, name.strip(), "move")
    texts = [text.strip() for text in ends.split(":")]
    old, new = (typed_bound(text, column) for text in texts)
    if new is None or new == old:
        problem = f"{quoted(texts[1])} is not a new threshold for {quoted(column.name)}"
        raise option_error("move", f"{problem}, which is {column.kind}.")
    return Move(column.name, texts[0] if old is None else old, new)


def _check_added(when: When, rule_set: RuleSet, given: str) -> None:
    """Refuse a rule that can never fire, and point out values that may be misspelt."""
    if Space(rule_set.columns).meet({}, when) is None:
        raise option_error("add", f"no row can pass {quoted(given)}. Correct its conditions.")
    for test in when:
        known = known_values(rule_set.column[test.column], rule_set.tests)
        for value in (value for value in test.values if known and value not in known):
            unknown = f"no rule knows {quoted(value)} in {quoted(test.column)}"
            note(f"{option_label('add')}: {unknown}. {suggest(value, sorted(known))}")
