"""The page's spelling of the options and steps that messages name."""

import re

from rulegen import interface

# The label of the control that sets each option, under Columns.
LABELS = {
    "target": "Target",
    "outcome": "Outcome",
    "positive": "Positive class",
    "budget": "Budget",
    "precision": "Min rate when flagged",
    "value": "Value to catch",
    "bands": "Bands",
    "max_rules": "Max rules",
    "max_depth": "Max depth",
    "min_leaf": "Min leaf",
    "holdout": "Holdout",
    "time": "Time",
    "group": "Group",
    "nominal": "Read as: Categories",
    "numeric": "Read as: Numbers",
}
TICKED = ("only", "ignore")
EDITS = ("add", "answer", "drop", "grow", "merge", "move", "name", "note", "split")


class Page(interface.Interface):
    """An option is named as its control is. One without a control is said to be set elsewhere."""

    def option(self, name: str, value: object = None, placeholder: str = "") -> str:
        if name in TICKED:
            return "the tick boxes under Columns"
        label = LABELS.get(name, name.replace("_", " "))
        if value is not None and value is not True:
            shown = ", ".join(map(str, value)) if isinstance(value, list) else value
            label = f"{label}: {shown}"
        if name in LABELS or name in EDITS:
            return f"“{label}”"
        return f"the option “{label}” (given when the workbench starts)"

    def step(self, step: interface.Step, file: str | None, options: list[str]) -> str:
        return " and ".join(options) if step == "edit" else "Learn again, under Columns"


def without_option(message: str, option: str | None = None) -> str:
    """Remove the option or edit that starts a message, as the user has just used its control."""
    for name in [option] if option else EDITS:
        prefix = f"{Page().option(name)}: "
        if message.startswith(prefix):
            rest = message.removeprefix(prefix)
            return rest[0].upper() + rest[1:] if re.match("[a-z]+ ", rest) else rest
    return message
