"""The selected node or rule: its figures, its audit, and the columns that could split it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulegen.check.findings import Fault
from rulegen.errors import option_error, plural, quoted
from rulegen.model.language.words import percent, word
from rulegen.model.rules.rule import Rule
from rulegen.model.rules.tree import Node
from rulegen.model.ruleset import RuleSet
from rulegen.report.findings import advice
from rulegen.report.listing import FIGURES
from rulegen.workbench.inspection.comparison import statistics_of
from rulegen.workbench.steps import Step


class RankedColumn(NamedTuple):
    name: str
    branches: str  # the conditions of its best split
    gains: list[tuple[str, float | None]]  # on each side, in words and as the length of a bar
    beyond_chance: bool


def find_part(rule_set: RuleSet, at: str) -> Rule | Node | None:
    """Return the node with this id, or else the rule. A tree's leaf is given as a node."""
    parts: list[Rule | Node] = [*rule_set.body.nodes, *rule_set.all_rules]
    return next((part for part in parts if part.id == at), None)


def node_at(rule_set: RuleSet, at: str) -> Node:
    if not isinstance(node := find_part(rule_set, at), Node):
        raise option_error("at", f"{quoted(at)} is not a node of a tree. Select one that is.")
    return node


def further_figures(step: Step, part: Rule | Node) -> dict[str, list[str]]:
    """Return the figures that follow the rows and their outcome, by heading, for each side."""
    outcome = step.rule_set.outcome
    names = ["coverage"]
    if outcome.positive is not None:
        names += ["cases", "lift"]
    elif not outcome.classes and not outcome.exposure:
        names.append("sd")
    sides = list(zip(step.sides.values(), statistics_of(step, part)))
    texts: dict[str, list[str]] = {}
    if any(statistics.unlabelled for _, statistics in sides):
        texts[FIGURES["labelled"].heading] = [f"{statistics.rows:,}" for _, statistics in sides]
    for side, statistics in sides:
        figures = side.outcome.figures(part.then, statistics, side.whole or statistics)
        for name in names:
            heading = FIGURES[name].heading.replace("rows", outcome.measure)
            text = "–" if figures[name] is None else FIGURES[name].write(figures[name])
            texts.setdefault(heading, []).append(text)
    return texts


def audit_sentences(step: Step, rule: Rule) -> list[str]:
    """Say what an ordered rule contributes on the training rows, and any fault that it has."""
    rule_set = step.rule_set
    if rule.is_fallback or not (audit := rule_set.audit(rule)):
        return []
    matches, changed = audit.matches.volume, audit.changed.volume
    taken = matches - rule_set.volume(rule)
    earlier = f", of which earlier rules take {taken:,}" if taken else ""
    lines = [
        f"It fits {plural(matches, 'training row')}{earlier}."
        f" Without it, {plural(changed, 'row')} would get another answer."
    ]
    faults = [f for f in step.faults if rule in f.rules and f.fault is not Fault.SPARE]
    for sentence in advice(faults[:1]):
        lines.append("".join(piece if isinstance(piece, str) else piece.id for piece in sentence))
    return lines


def gain_meaning(rule_set: RuleSet) -> str:
    outcome = rule_set.outcome
    if outcome.classes:
        impurity = "uncertainty (entropy) about"
    else:
        impurity = "deviance in" if outcome.exposure else "variation in"
    return f"Gain is the share of the {impurity} {word(outcome.target)} here that a split removes."


def gain_text(gain: float | None) -> str:
    return percent(gain).replace("-", "−")


def best_split(candidates: Sequence[Mapping[str, Any]]) -> Mapping[str, Any] | None:
    """Return the highest ranked split that is beyond chance, or else the highest ranked."""
    return max(candidates, key=lambda candidate: candidate["beyond_chance"], default=None)


def ranked_columns(candidates: Sequence[Mapping[str, Any]], sides: int) -> list[RankedColumn]:
    """Put the gains of `Model.gains` on one scale. A loss on the holdout gets no bar."""
    keys = ("gain", "holdout_gain")[:sides]
    largest = max((candidate.get(key) or 0 for candidate in candidates for key in keys), default=0)

    def shown(gain: float | None) -> tuple[str, float | None]:
        return gain_text(gain), None if gain is None else max(gain, 0) / (largest or 1)

    return [
        RankedColumn(
            candidate["column"],
            "\n".join(branch["when"] for branch in candidate["branches"]),
            [shown(candidate.get(key)) for key in keys],
            candidate["beyond_chance"],
        )
        for candidate in candidates
    ]
