"""From the texts of `edit`'s options to typed edits."""

import re
from dataclasses import replace

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.formats.raw import find_column, matching
from rulegen.model.columns import Label
from rulegen.model.edits import Add, Answer, Edit, Move, Name, Note, Settings
from rulegen.model.notation import FormulaParser, column_for
from rulegen.model.outcomes.classes import find_class
from rulegen.model.regions import Space
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import typed_answer
from rulegen.options import EditOptions
from rulegen.revise.parser import Parser, bound_of, known_values


def read_edits(rule_set: RuleSet, options: EditOptions) -> tuple[RuleSet, list[Edit], Settings]:
    """The rules with any newly derived values, the edits in order, and the settings that follow."""
    if not options.given:
        raise RulegenError(
            "Name an edit: --move, --answer, --add, --cutoff, --name, --note or --on-unknown."
        )
    outcome, unknown = rule_set.outcome, rule_set.unknown
    if options.on_unknown is not None:
        unknown = typed_answer(options.on_unknown, outcome, "--on-unknown")
    labels = list(dict.fromkeys([*outcome.classes, *([] if unknown is None else [unknown])]))

    def answer(text: str, flag: str) -> Label:
        """A slip must make no new label."""
        return (
            find_class(text, labels, flag) if outcome.classes else typed_answer(text, outcome, flag)
        )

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
    edits += (Name(*_id_and_text(given, "--name")) for given in options.name)
    edits += (Note(*_id_and_text(given, "--note")) for given in options.note)
    return (
        rule_set,
        edits,
        Settings(options.cutoff, None if options.on_unknown is None else unknown),
    )


def _id_and_text(given: str, flag: str) -> tuple[str, str]:
    rule_id, equals, text = given.partition("=")
    if not equals:
        raise RulegenError(f"{flag} needs ID=TEXT, as in R3=…, not {quoted(given)}.")
    return rule_id.strip(), text.strip()


def _move(rule_set: RuleSet, given: str) -> Move:
    name, _, ends = given.rpartition("=")
    if not name or ends.count(":") != 1:
        raise RulegenError(f"--move needs COLUMN=OLD:NEW, as in age=35.5:35, not {quoted(given)}.")
    name = name.strip()
    if not matching(name, list(rule_set.column)) and re.search(r"[-+*/(]", name):
        name = column_for(
            FormulaParser(name, rule_set.column, "--move").formula(), rule_set.column, "aside"
        ).name
    column = rule_set.column[find_column(name, list(rule_set.column), "--move: the rule file")]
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
