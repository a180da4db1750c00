"""From the texts of `edit`'s options to typed edits."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from string import ascii_lowercase

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.formats.raw import find_column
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
from rulegen.model.outcomes.classes import find_class, same_number
from rulegen.model.predicates.regions import Space
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import typed_answer
from rulegen.options import EditOptions
from rulegen.revise.parser import Parser, bound_of, known_values


def read_edits(rule_set: RuleSet, options: EditOptions) -> tuple[RuleSet, list[Edit], Settings]:
    """The rules with any newly derived values, the edits in order, and the settings that follow."""
    if not options.given:
        raise RulegenError(
            "Name an edit: --move, --answer, --add, --drop, --split, --grow, --merge, --cutoff,"
            " --name, --note or --on-unknown."
        )
    outcome, unknown = rule_set.outcome, rule_set.unknown
    if options.on_unknown is not None:
        unknown = typed_answer(options.on_unknown, outcome, "--on-unknown")
    labels = [*outcome.classes, *outcome.actions, *([] if unknown is None else [unknown])]
    labels = [
        own for own in dict.fromkeys(labels) if isinstance(own, str) == (outcome.answer_type is str)
    ]

    def answer(text: str, flag: str) -> Label:
        if not outcome.classes:
            return typed_answer(text, outcome, flag)
        if any(_is_near(text, show(label)) or same_number(text, label) for label in labels):
            return find_class(text, labels, flag)  # a slip must make no new label
        labels.append(action := typed_answer(text, outcome, flag))
        note(f"{flag}: {quoted(action)} is no class, so it is a new action.")
        return action

    edits: list[Edit] = [_move(rule_set, text) for text in options.move]
    for rule_id, text in (_id_and_text(given, "--answer") for given in options.answer):
        edits.append(Answer(rule_id, answer(text, "--answer")))
    for place, given in enumerate(options.add):
        when, text = (parser := Parser(given, rule_set)).rule()
        used = {*rule_set.column, *(test.column for test in when)}
        rule_set = replace(
            rule_set, columns=tuple(c for c in parser.found.values() if c.name in used)
        )
        edits.append(_checked(Add(when, answer(text, "--add"), place), rule_set, given))
    for given in options.split:
        rule_set, split = _split(rule_set, given)
        edits.append(split)
    edits += (Grow(own.strip()) for own in options.grow)
    edits += (Merge(tuple(_ids(given))) for given in options.merge)
    edits += map(Drop, _dropped(rule_set, options.drop))
    edits += (Name(*_id_and_text(given, "--name")) for given in options.name)
    edits += (Note(*_id_and_text(given, "--note")) for given in options.note)
    return (
        rule_set,
        edits,
        Settings(options.cutoff, None if options.on_unknown is None else unknown),
    )


def _is_near(text: str, label: str) -> bool:
    """Whether it is that label, or a slip of a letter or two would give it."""
    text, label = text.casefold(), label.casefold()
    shared = sum(own.size for own in SequenceMatcher(None, text, label).get_matching_blocks())
    slips, allowed = max(len(text), len(label)) - shared, 1 + (len(label) >= 8)
    is_alike = shared >= 2 or text[:1] == label[:1] or sorted(text) == sorted(label)
    return label.startswith(text) or (is_alike and slips <= allowed)


def _ids(given: str) -> list[str]:
    return re.findall(r"[^\s,]+", given) or [given]


def _dropped(rule_set: RuleSet, given: Sequence[str]) -> list[str]:
    """R3 stands for R3a and R3b."""
    found = []
    for wanted in (own for text in given for own in _ids(text)):
        parts = (r.id for r in rule_set.rules if r.id.rstrip(ascii_lowercase) == wanted.upper())
        found += list(parts) or [rule_set.find(wanted, "--drop").id]
    return list(dict.fromkeys(found))


def _split(rule_set: RuleSet, given: str) -> tuple[RuleSet, Split]:
    rule_id, text = _id_and_text(given, "--split")
    ends = [len(text), *(found.start() for found in re.finditer(":", text))]
    end = next((j for j in ends if matching(text[:j], list(rule_set.column))), min(ends))
    column = _column(rule_set, text[:end], "--split")
    if column.name not in rule_set.column:
        rule_set = replace(rule_set, columns=(*rule_set.columns, column))
    return rule_set, Split(rule_id, column.name, text[end + 1 :].strip() if text[end:] else None)


def _column(rule_set: RuleSet, name: str, flag: str) -> Column:
    """By its name or its expression."""
    if not matching(name, list(rule_set.column)) and re.search(r"[-+*/(]", name):
        formula = FormulaParser(name, rule_set.column, flag).formula()
        return column_for(formula, rule_set.column, "aside")
    return rule_set.column[find_column(name, list(rule_set.column), f"{flag}: the rule file")]


def _id_and_text(given: str, flag: str) -> tuple[str, str]:
    rule_id, equals, text = given.partition("=")
    if not equals:
        raise RulegenError(f"{flag} needs ID=TEXT, as in R3=…, not {quoted(given)}.")
    return rule_id.strip(), text.strip()


def _move(rule_set: RuleSet, given: str) -> Move:
    name, _, ends = given.rpartition("=")
    if not name or ends.count(":") != 1:
        raise RulegenError(f"--move needs COLUMN=OLD:NEW, as in age=35.5:35, not {quoted(given)}.")
    column = _column(rule_set, name.strip(), "--move")
    texts = [text.strip() for text in ends.split(":")]
    old, new = (bound_of(text, column) for text in texts)
    if new is None or new == old:
        raise RulegenError(
            f"--move: {quoted(texts[1])} is no new threshold for {quoted(column.name)},"
            f" which is {column.kind}."
        )
    return Move(column.name, texts[0] if old is None else old, new)


def _checked(add: Add, rule_set: RuleSet, given: str) -> Add:
    if Space(rule_set.columns).meet({}, add.when) is None:
        raise RulegenError(f"--add: no row can pass {quoted(given)}. Correct its conditions.")
    for name, known in known_values(rule_set).items():
        for value in (v for test in add.when if test.column == name for v in test.values):
            if known and value not in known:
                hint = suggest(value, sorted(known))
                note(f"--add: no rule knows {quoted(value)} in {quoted(name)}. {hint}")
    return add
