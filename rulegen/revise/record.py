"""The reasons for an edit or a refresh, which each step notes as it changes the rules."""

from collections.abc import Mapping
from dataclasses import replace

from rulegen.model.history.log import Changes, Reason
from rulegen.model.rules.rule import Rule
from rulegen.model.ruleset import RuleSet

# In these steps, the rules that appear take exactly the place of those that go.
RESHAPING = (Reason.SPLIT, Reason.GROWN, Reason.MERGED)


class Record:
    """Follows the rules from step to step. Whatever a step changes gets that step's reason."""

    def __init__(self, start: RuleSet) -> None:
        self._start = self._latest = _by_id(start)
        self._reasons: dict[str, Reason] = {}
        self._successors: dict[str, tuple[str, ...]] = {}

    def step(self, new: RuleSet, reason: Reason) -> RuleSet:
        """Note why these rules differ from those of the last step, and return them."""
        before, after = self._latest, _by_id(new)
        for rule_id in _differing(before, after):
            # A rule that is new keeps the reason that it was made for.
            if rule_id in self._start or rule_id not in self._reasons:
                self._reasons[rule_id] = reason
        # An adjusted split also moves rows between rules that stay, so only the flows can tell.
        staying = before.keys() & after.keys()
        if reason in RESHAPING and all(before[key].when == after[key].when for key in staying):
            self._note_successors(_only_in(before, after), _only_in(after, before))
        self._latest = after
        return new

    def _note_successors(self, gone: tuple[str, ...], added: tuple[str, ...]) -> None:
        for rule_id, successors in self._successors.items():
            if set(successors).intersection(gone):
                self._successors[rule_id] = (*successors, *added)
        self._successors |= {rule_id: added for rule_id in gone if rule_id in self._start}

    def explaining(self, changes: Changes) -> Changes:
        """Add the reasons to a change, leaving out whatever a later step undid."""
        reasons = {key: self._reasons[key] for key in _differing(self._start, self._latest)}
        successors = {
            rule_id: tuple(successor for successor in ids if successor in self._latest)
            for rule_id, ids in self._successors.items()
        }
        return replace(changes, reasons=reasons, successors=successors)


def _by_id(rule_set: RuleSet) -> dict[str, Rule]:
    return {rule.id: rule for rule in rule_set.all_rules}


def _differing(before: Mapping[str, Rule], after: Mapping[str, Rule]) -> list[str]:
    return [key for key in {**before, **after} if before.get(key) != after.get(key)]


def _only_in(rules: Mapping[str, Rule], others: Mapping[str, Rule]) -> tuple[str, ...]:
    return tuple(key for key, rule in rules.items() if key not in others and not rule.is_fallback)
