"""The options that rules were learned with, as the flags that learn the same rules again."""

import shlex
from typing import Any, NamedTuple

from rich.cells import cell_len, chop_cells

from rulegen.model.columns.column import show
from rulegen.model.language.words import printable
from rulegen.model.ruleset import RuleSet
from rulegen.options.command_line import in_effect, spell_options
from rulegen.rulefile.options import write_options

LABEL = "Options:"
CONTINUATION = "\\"


class OptionsLine(NamedTuple):
    """The record of options that ends a listing or a page. It has flags in every interface."""

    flags: list[str]  # each with its quoted value
    caveats: list[str]  # the reasons why the flags alone may not give these rules

    @classmethod
    def of(cls, rule_set: RuleSet) -> "OptionsLine":
        flags = spell_options(recorded_options(rule_set))
        shown, caveats = list(map(printable, flags)), _caveats(rule_set)
        if shown != flags:
            caveats.append("Invisible characters are shown as escapes, which a shell won't undo.")
        return cls(shown, caveats)

    @property
    def text(self) -> str:
        return " ".join([LABEL, *self.flags])

    def wrapped(self, width: int) -> list[str]:
        """Break the text into lines that a shell joins again."""
        room, lines = width - len(f" {CONTINUATION}"), [LABEL]
        for flag in self.flags:
            if cell_len(f"{lines[-1]} {flag}") <= room:
                lines[-1] += f" {flag}"
                continue
            lines[-1] += f" {CONTINUATION}"
            if cell_len(f"  {flag}") <= room:
                lines.append(f"  {flag}")
                continue
            # A shell joins quoted parts into one word if no space or indent comes between them.
            *parts, last = map(shlex.quote, chop_cells("=".join(shlex.split(flag)), room // 2))
            lines += [*(part + CONTINUATION for part in parts), last]
        return lines


def recorded_options(rule_set: RuleSet) -> dict[str, Any]:
    """Return the keywords of `learn` that the rules record, without those that are defaults."""
    outcome, provenance = rule_set.outcome, rule_set.recipe.provenance
    options = {"target": outcome.target, **write_options(rule_set)}
    for role in provenance.file_roles:
        options.pop(role, None)
    if outcome.positive is not None:
        options["positive"] = show(outcome.positive)
    elif _needs_stated_outcome(rule_set):
        options["outcome"] = "classes" if outcome.classes else "quantity"
    if rule_set.unknown not in (None, rule_set.task.unknown_answer):
        options["on_unknown"] = show(rule_set.unknown)
    if provenance.start_from and provenance.start_from.file:
        options["start_from"] = provenance.start_from.file
    options["holdout"] = rule_set.recipe.holdout_share
    return in_effect(options | dict(provenance.reading))


def _needs_stated_outcome(rule_set: RuleSet) -> bool:
    """Whether the target holds numbers, which could be classes or a quantity."""
    outcome = rule_set.outcome
    if not outcome.classes:
        return not outcome.exposure
    has_digits = any(char.isdigit() for label in outcome.classes for char in show(label))
    return has_digits and len(outcome.classes) > 2


def _caveats(rule_set: RuleSet) -> list[str]:
    provenance, history = rule_set.recipe.provenance, rule_set.history
    if not rule_set.is_learned:
        return ["These rules come from an import, so these options alone do not reproduce them."]
    caveats = []
    if (start := provenance.start_from) and not start.file:
        caveats.append(
            f"Learning started from the rules with fingerprint {start.fingerprint}, which were"
            " given in Python. To reproduce the result, save those rules and start from that file."
        )
    has_edits = not start and any(map(history.edited, rule_set.all_rules))
    if provenance.changed or history.edited_by_hand or has_edits:
        caveats.append(
            "These rules were edited or refreshed after learning, so these options alone may not"
            " reproduce them."
        )
    return caveats
