"""What a step of the workbench did, in plain words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rulegen.errors import plural
from rulegen.model.columns.column import as_text
from rulegen.model.language import words
from rulegen.model.language.words import first_few, percent, printable, word
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.options.command_line import ROWS, in_effect, is_list_of_texts
from rulegen.workbench.steps import Step

MOST_NAMED = 6


class Action(NamedTuple):
    title: str
    detail: str = ""


def describe_step(step: Step, previous: Step | None) -> list[Action]:
    """Return an action for each edit of the step, or the one that learned or opened its rules."""
    target = word(step.rule_set.outcome.target)
    if previous and not (step.edits or step.was_learned):
        options = _changed_options(previous.options, step.options)
        return [Action("Counted the rules again", "; ".join(options))]
    if not (step.edits or step.was_learned):
        what = "Imported a policy" if step.rule_set.is_imported else "Opened rules"
        return [Action(f"{what} for {target}")]
    if previous is None or not step.edits:
        title = "Learned rules again" if previous else "Learned rules"
        options = _changed_options(previous.options if previous else {}, step.options)
        return [Action(f"{title} for {target}", "; ".join(options))]
    return [
        _describe_edit(name, value, previous.rule_set, step.rule_set)
        for name, setting in in_effect(step.edits).items()
        for value in (setting if isinstance(setting, list) else [setting])
    ]


def step_title(steps: Sequence[Step], position: int) -> str:
    """Say what a step did. It is empty for the first step, and for one that does not exist."""
    if not 0 < position < len(steps):
        return ""
    actions = describe_step(steps[position], steps[position - 1])
    return "; ".join(action.title for action in actions)


def _changed_options(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    before, after = in_effect(before), in_effect(after)
    for name in after | before:
        old, new = (_describe_value(options.get(name)) for options in (before, after))
        if name != "target" and old != new:
            label = name.replace("_", " ")
            is_switch = after.get(name) is True and ROWS[name].typed is bool
            yield label if is_switch else f"{label}: {new}"


def _describe_value(value: Any) -> str:
    if is_list_of_texts(value):
        return first_few([printable(item) for item in value], MOST_NAMED)
    if isinstance(value, str | int | float):
        return printable(as_text(value))
    return "default" if value is None else "given from Python"


def _describe_edit(name: str, value: Any, old: RuleSet, new: RuleSet) -> Action:
    text = printable(str(value))
    rule_id, _, argument = (part.strip() for part in text.partition("="))
    rule_id = rule_id.upper() if rule_id.isalnum() and rule_id[-1].isdigit() else rule_id
    match name:
        case "split" if (node := _successor(rule_id, old, new)) and node.children:
            tests = (child.test for child in node.children if child.test)
            branches = "\n".join(words.phrase(test, new.column) for test in tests)
            return Action(f"Split {rule_id} on {words.name_of(new.column[node.column])}", branches)
        case "grow" if node := _successor(rule_id, old, new):
            return Action(f"Grew {rule_id} into {plural(node.leaves, 'rule')}")
        case "merge":
            return Action(f"Merged {text}" if "," in text else f"Pruned {rule_id}")
        case "move":
            column, _, ends = text.rpartition("=")
            return Action(f"Moved the threshold of {column} from {ends.replace(':', ' to ')}")
        case "answer":
            return Action(f"Set the answer of {rule_id} to {argument}", _rule(rule_id, new))
        case "add":
            return Action("Added a rule", text)
        case "drop":
            return Action(f"Dropped {text}", _rule(rule_id, old))
        case "name":
            return Action(f"Named {rule_id}" if argument else f"Unnamed {rule_id}", argument)
        case "note":
            verb = "Wrote a note on" if argument else "Removed the note on"
            return Action(f"{verb} {rule_id}", argument)
        case "cutoff":
            return Action(f"Set the cutoff to {percent(value)}")
        case "on_unknown":
            return Action(f"Set the answer for unknown values to {text}")
    return Action(f"{name.replace('_', ' ').capitalize()} {text}")


def _successor(node_id: str, old: RuleSet, new: RuleSet) -> Node | None:
    """Find the node of the new tree that stands where this one stood."""
    replaced = old.tree.node.get(node_id) if old.tree else None
    if replaced is None:
        return None
    return next((node for node in new.body.nodes if node.when == replaced.when), None)


def _rule(rule_id: str, rule_set: RuleSet) -> str:
    rule = next((rule for rule in rule_set.all_rules if rule.id == rule_id), None)
    return words.sentence(rule.when, rule_set.column) if rule and rule.when else ""
