"""Turn the answers in the form for learning again into the keywords of `learn`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, Self

from rulegen.errors import RulegenError, option_error, quoted
from rulegen.formats.raw import RawTable
from rulegen.interface import option_name
from rulegen.model.columns.column import Kind
from rulegen.model.ruleset import RuleSet
from rulegen.options import ESTIMATE, HOLDOUT, ON_UNKNOWN, ColumnOptions, LearnOptions, ReadOptions
from rulegen.options.checks import held_share, wants_no_holdout
from rulegen.options.command_line import in_effect
from rulegen.options.rows import table
from rulegen.revise.holdout import options_of
from rulegen.table.selection import columns_named_by

OPTIONS = table(ColumnOptions) | table(LearnOptions) | ON_UNKNOWN | HOLDOUT | ESTIMATE
READING = table(ReadOptions)
# The options that only one task takes. Choosing another task drops them.
TASK_OPTIONS = {
    "tree": (),
    "list": ("simplify",),
    "alerts": ("budget", "precision", "value", "start_from"),
    "bands": ("bands",),
}
SIZES = ("max_rules", "max_depth", "min_leaf")
# The options that name a column for a role, each with the kinds of column that suit it.
ROLES = {
    "time": ("date", "numeric"),
    "group": ("nominal", "numeric", "date"),
    "value": ("numeric",),
}
NAMING = ("target", "positive", *ROLES)  # spaces count in these
FIELDS = (*NAMING, "outcome", "budget", "precision", "bands", *SIZES, "holdout")
# Opened rules can be counted again with other values of these.
COUNTING = ("positive", "holdout")
KINDS: tuple[Kind, ...] = ("nominal", "numeric")
COLUMN_LISTS = ("only", "ignore", *KINDS)
# These name the target's values or its kind, so they rarely suit another target.
ABOUT_THE_TARGET = ("cutoff", "cost", "on_unknown")


@dataclass(frozen=True)
class Answers:
    """What the user changed in the form. Everything else stays as it is."""

    task: str = ""
    texts: dict[str, str] = field(default_factory=dict)  # by option; an empty text removes it
    inputs: dict[str, bool] = field(default_factory=dict)  # by column
    kinds: dict[str, str] = field(default_factory=dict)  # by column; an empty text is automatic
    others: dict[str, bool] = field(default_factory=dict)  # by option, for those without a field

    @classmethod
    def of(cls, body: Mapping[str, Any]) -> Self:
        """Read a request. Only the form's own fields pass, so nothing in it can name a file."""
        answers = cls(**{part.name: body[part.name] for part in fields(cls) if part.name in body})
        parts = (answers.texts, answers.inputs, answers.kinds, answers.others)
        if not (
            all(isinstance(part, dict) for part in parts)
            and answers.task in ("", *TASK_OPTIONS)
            and all(key in FIELDS and isinstance(text, str) for key, text in answers.texts.items())
            and all(kind in ("", *KINDS) for kind in answers.kinds.values())
        ):
            raise RulegenError("The form has an answer that it does not offer. Reload the page.")
        return answers


def recorded_options(rule_set: RuleSet, raw: RawTable) -> dict[str, Any]:
    """Return the keywords that would learn rules like these, which were opened from a file."""
    options, classes = options_of(rule_set, raw), rule_set.outcome.classes
    if not (rule_set.tree or rule_set.task.has_limits):
        options["simplify"] = True
    if "positive" in options or (classes and isinstance(classes[0], str | bool)):
        del options["outcome"]  # it goes without saying
    derive = options.get("derive", ())
    for option in options.keys() & COLUMN_LISTS:
        options[option] = [text for text in options[option] if _names_columns(text, derive, raw)]
    return learning_options(options)


def _names_columns(text: str, derive: Sequence[str], raw: RawTable) -> bool:
    """Check an entry of a recorded list, as this table may lack a column that was ignored."""
    try:
        return bool(columns_named_by("only", ColumnOptions(only=[text], derive=derive), raw.names))
    except RulegenError:
        return False


def learning_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the keywords that `learn` takes, where they differ from their defaults."""
    options = {}
    for name, value in given.items():
        try:
            if (name in OPTIONS or name in READING) and in_effect({name: value}):
                options[name] = value  # as it was written, so that 50% does not become 0.5
        except RulegenError as error:
            raise RulegenError(str(error), name) from None
    return options


def task_of(options: Mapping[str, Any]) -> str:
    tasks = (task for task, names in TASK_OPTIONS.items() if options.keys() & names)
    return next(tasks, "tree")


def field_texts(options: Mapping[str, Any]) -> dict[str, str]:
    """Return the text of each field. A holdout that is a table of its own has no field."""
    texts = {name: option_text(options.get(name, "")) for name in FIELDS if name != "holdout"}
    if wants_no_holdout(options.get("holdout")):
        texts["holdout"] = "0%"
    elif share := held_share(options["holdout"]):
        texts["holdout"] = f"{100 * share:.10g}%"
    return texts


def other_options(options: Mapping[str, Any]) -> dict[str, str]:
    """Return the text of each option in force that the form has no field for."""
    shown = {*field_texts(options), *COLUMN_LISTS, "simplify"}
    return {name: option_text(value) for name, value in options.items() if name not in shown}


def option_text(value: Any) -> str:
    if value is True:
        return ""  # a switch needs only its name
    if isinstance(value, dict):
        return ", ".join(f"{key}={option_text(part)}" for key, part in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(option_text, value))
    if isinstance(value, str | Real | os.PathLike):
        return str(value)
    return "as given"  # a frame or a model


def answered_options(
    in_force: Mapping[str, Any], answers: Answers, names: list[str], screened: Mapping[str, str]
) -> dict[str, Any]:
    """Apply the answers to the options in force.

    `names` are the table's columns. `screened` has the kind of each that screening left out.
    """
    options = {
        name: value
        for name, value in in_force.items()
        if answers.others.get(name, True) or name in READING
    }
    options |= {name: _typed(name, text) for name, text in answers.texts.items()}
    options |= _column_lists(in_force, answers, names, screened)
    task = answers.task or task_of(in_force)
    options["simplify"] = True
    for other_task, task_options in TASK_OPTIONS.items():
        if other_task != task:
            options |= dict.fromkeys(task_options)
    options = learning_options(options)
    if task in ("alerts", "bands") and "positive" not in options:
        raise RulegenError(f"Choose the class that the {task} are about.", "positive")
    if task_of(options) != task:
        wanted = TASK_OPTIONS[task][0]
        raise RulegenError(f"To learn {task}, fill in {option_name(wanted)}.", wanted)
    return options


def counting_changes(answers: Answers, in_force: Mapping[str, Any]) -> dict[str, Any]:
    """Return the new positive class or holdout, and refuse answers that need learning."""
    has_new_task = answers.task not in ("", task_of(in_force))
    others = answers.texts.keys() - COUNTING or answers.inputs or answers.kinds or answers.others
    if has_new_task or others:
        raise RulegenError(
            "Only the positive class and the holdout can change while the rules stay. Set the"
            " other fields back, or learn again."
        )
    if not answers.texts:
        raise RulegenError("First choose another positive class or holdout.")
    return {name: _typed(name, text) for name, text in answers.texts.items()}


def _typed(name: str, text: str) -> Any:
    """Convert a field's text as the command line would. None removes the option."""
    if name in NAMING:
        return text or None
    text = text.strip()
    if name == "holdout":
        return _holdout_share(text)
    if OPTIONS[name].typed is int and re.fullmatch("[0-9]{1,18}", text):
        return int(text)
    return text or None  # the option's own check explains any other text


def _holdout_share(text: str) -> str | None:
    if not (percent := re.fullmatch(r"(?:([0-9]{1,2}(?:\.[0-9]+)?) *%|0?)", text)):
        raise option_error("holdout", f"give a share below 100%, such as 25%, not {quoted(text)}.")
    return f"{percent[1]}%" if float(percent[1] or 0) else None


def _column_lists(
    in_force: Mapping[str, Any], answers: Answers, names: list[str], screened: Mapping[str, str]
) -> dict[str, list[str]]:
    """Return the lists of columns that the answers change. The others keep their wildcards."""
    columns = ColumnOptions.of(in_force)
    before = {option: columns_named_by(option, columns, names) for option in COLUMN_LISTS}
    lists = {option: set(named) for option, named in before.items()}
    for name, kind in answers.kinds.items():
        for option in KINDS:
            lists[option].discard(name)
        if kind:
            lists[kind].add(name)
    for name, is_input in answers.inputs.items():
        if not is_input:
            lists["ignore"].add(name)
            continue
        lists["ignore"].discard(name)
        if lists["only"] and name in names:
            lists["only"].add(name)
        # Screening leaves alone a column whose kind is stated.
        if name in screened and not any(name in lists[kind] for kind in KINDS):
            lists[screened[name]].add(name)
    if target := answers.texts.get("target"):
        lists["ignore"].discard(target)
    return {option: sorted(named) for option, named in lists.items() if named != before[option]}
