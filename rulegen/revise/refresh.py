"""Bring approved rules up to date: have the rows drifted, and if so, does a change do better?"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

from rulegen.check.estimate import of_alerts
from rulegen.errors import RulegenError, holding_notes, note, quoted
from rulegen.learner.counting import counted
from rulegen.learner.data.dataset import Dataset
from rulegen.learner.induction import whole_numbers
from rulegen.learner.seen import with_seen, without_outdated_flags
from rulegen.model.analysis.directions import new_reversal, reversals
from rulegen.model.columns.column import Label
from rulegen.model.history.events import ThresholdMoved
from rulegen.model.history.log import Changes, History, Reason
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import AlertTask, BandTask, Breach, ListTask, Task, TreeTask
from rulegen.model.unknown import with_current_guards
from rulegen.revise.alerts import refresh_alerts
from rulegen.revise.bands import refresh_bands
from rulegen.revise.decisions import Decisions
from rulegen.revise.drift import DriftCheck
from rulegen.revise.lists import refresh_list
from rulegen.revise.record import Record
from rulegen.revise.recount import changes_between, recounted, with_new_classes
from rulegen.revise.rows import NewRows, with_derived_features
from rulegen.revise.subtrees import refresh_tree
from rulegen.revise.trial import Trial

# The number of rules that a draft is penalised for. It is infinite where the draft is forbidden.
Size = Callable[[RuleSet], float]


def refresh(old: RuleSet, rows: NewRows) -> RuleSet:
    _check_dated(old, rows)
    old = without_outdated_flags(with_new_classes(old, rows), rows.dataset)
    drift = DriftCheck(old, rows)
    rows.outcome.check_refreshable(drift.whole, rows.source)
    record, breaches = Record(old), _breaches(old, rows, drift)
    must_change = drift.anywhere or bool(breaches)
    if must_change:
        with holding_notes():
            wider, rows = with_derived_features(old, rows)
            new = REFRESHERS[type(old.task)](recounted(wider, rows), rows, drift, record)
        needed = tuple(c for c in new.columns if c.name in old.column or c.name in new.tests)
        # The rules have now been judged on these rows, which become the baseline.
        new = replace(new, columns=needed, history=History(new.history.events))
        new = counted(new, rows.dataset, audit=True)
        for reversal in reversals(new):
            note(f"On {rows.source}, {reversal}")
    elif old.answered and old.whole and not _has_more_rows(drift.whole, old.whole):
        new = old  # other figures would be noise, as they rest on no more rows
    else:
        new = recounted(old, rows)
    changes = record.explaining(changes_between(old, new, rows))
    reasons = {**_remarks(new, changes, drift), **changes.reasons}
    changes = replace(changes, drifted=must_change, reasons=reasons, breaches=breaches)
    if new.constraints.alerts and new.fingerprint != old.fingerprint:
        # Choosing alerts has cross-validated them, so their estimate costs nothing more.
        new = replace(new, expected=of_alerts(new))
    return replace(new.marked_if_changed(old), history=replace(new.history, changes=changes))


def _check_dated(rule_set: RuleSet, rows: NewRows) -> None:
    """Refuse rows without dates, if the budget is for each day, week or month."""
    task = rule_set.task
    if task.budget_period and not counted(rule_set, rows.dataset).task.days:
        raise RulegenError(
            f"The budget of {task.budget} needs the dates in the column {quoted(task.time)}, but"
            f" {rows.source} has none. Refresh on a table that has them."
        )


def _has_more_rows(new: Statistics, old: Statistics) -> bool:
    return new.rows > old.rows or (new.rows == old.rows and new.volume > old.volume)


def _breaches(rule_set: RuleSet, rows: NewRows, drift: DriftCheck) -> tuple[Breach, ...]:
    """Return the limits that these rows break.

    A budget is a guarantee, so even a breach by chance counts. A band's share or rate is an aim,
    so one that held on the earlier rows is broken only by a drift.
    """
    bands_held = rule_set.task.bands and rule_set.answered and not rule_set.breaches()
    if not rule_set.task.has_limits or (bands_held and not drift.anywhere):
        return ()
    return tuple(counted(rule_set, rows.dataset).breaches())


def _refresh_rules(
    restructure: Callable[[Trial], None],
    now: RuleSet,
    rows: NewRows,
    drift: DriftCheck,
    record: Record,
) -> RuleSet:
    """Change the answers that the rows refute, and then the rules that others outdo."""
    is_locked = now.history.locks_answer
    if all(map(is_locked, now.all_rules)):
        return now
    decisions = Decisions(now, whole_numbers(rows.dataset))
    if not (open_rows := rows.outside(decisions.regions())):
        return now
    stable = {frozenset(rule.when) for rule in drift.stable(now.rules)}

    def size(draft: RuleSet) -> float:
        """Losing a rule that has not drifted costs as much as adding one."""
        upheld = decisions.upheld(draft)
        too_many = _learned_rules(draft) > max(
            _learned_rules(now), now.recipe.max_rules or math.inf
        )
        lacks_first_split = now.constraints.first and len(draft.body.nodes) == 1
        if too_many or lacks_first_split or new_reversal(now, upheld):
            return math.inf
        return _learned_rules(upheld) + len(stable - {frozenset(rule.when) for rule in draft.rules})

    new = record.step(_answered_again(now, open_rows, drift, size), Reason.REFUTED)
    # In any other list, a new rule would take the rows of its fallbacks, or of a locked default.
    if new.tree or (new.body.ends_in_default and not is_locked(new.fallbacks[-1])):
        trial = Trial(new, open_rows, size, stable)
        new = record.step(_restructured(new, restructure, trial), Reason.OUTDONE)
    return record.step(decisions.upheld(new), Reason.EDITED)


REFRESHERS: dict[type[Task], Callable[[RuleSet, NewRows, DriftCheck, Record], RuleSet]] = {
    TreeTask: partial(_refresh_rules, refresh_tree),
    ListTask: partial(_refresh_rules, refresh_list),
    AlertTask: refresh_alerts,
    BandTask: refresh_bands,
}


def _learned_rules(rule_set: RuleSet) -> int:
    return sum(
        rule.role in (Role.LEARNED, Role.DEFAULT) or rule_set.history.upholds_edit(rule)
        for rule in rule_set.all_rules
    )


def _answered_again(now: RuleSet, open_rows: Dataset, drift: DriftCheck, size: Size) -> RuleSet:
    """Change every answer that the rows refute or, if that is forbidden, as many as possible."""
    outcome, whole = now.outcome, drift.whole
    better: dict[tuple[str, ...], Label] = {}  # by the ids of the rules under a rule or node

    def collect(then: Label, statistics: Statistics, ids: list[str]) -> Label:
        if drift.puts_in_doubt(ids) and outcome.refutes(then, statistics, whole):
            better[tuple(ids)] = outcome.answer(statistics, whole)
        return then

    def changed(chosen: list[tuple[str, ...]]) -> RuleSet:
        return now.answering(
            lambda then, _, ids: better[tuple(ids)] if tuple(ids) in chosen else then
        )

    counted(now, open_rows).answering(collect)
    if size(changed(chosen := list(better))) == math.inf:
        chosen = []
        for ids in [*better, *reversed(better)]:  # twice, as one change may make room for another
            if ids not in chosen and size(changed([*chosen, ids])) < math.inf:
                chosen.append(ids)
    return changed(chosen)


def _restructured(now: RuleSet, restructure: Callable[[Trial], None], trial: Trial) -> RuleSet:
    restructure(trial)
    if (new := trial.all_rows.rule_set) is trial.all_rows.approved:
        return now
    new = with_seen(_with_final_ids(new, now), trial.all_rows.training, new.used)
    return with_current_guards(new)


def _with_final_ids(new: RuleSet, old: RuleSet) -> RuleSet:
    """A rule with the conditions of a replaced one is that rule. Others get the next ids."""
    old_ids, kept_ids = ({rule.id for rule in rule_set.all_rules} for rule_set in (old, new))
    replaced = {(r.role, frozenset(r.when)): r for r in old.all_rules if r.id not in kept_ids}
    moves = dict.fromkeys(move for rule in old.all_rules for move in old.history.moves(rule))
    numbers, final, events = count(old.last_id + 1), {}, []
    for rule in (rule for rule in new.all_rules if rule.id not in old_ids):
        if same := replaced.pop((rule.role, frozenset(rule.when)), None):
            final[rule.id] = replace(same, then=rule.then)
        else:
            rule_id = f"{'F' if rule.is_fallback else 'R'}{next(numbers)}"
            final[rule.id] = replace(rule, id=rule_id)
            events += [ThresholdMoved(rule_id, m) for m in moves if any(map(m.placed, rule.when))]
    new = new.revised(lambda rule: final.get(rule.id, rule))
    return replace(new, last_id=old.last_id).logged(*events)


def _remarks(new: RuleSet, changes: Changes, drift: DriftCheck) -> dict[str, Reason]:
    """Point out the kept rules whose rows have drifted, or go against their answer."""
    outcome = new.outcome

    def is_refuted(rule: Rule) -> bool:
        rows = [statistics for (_, to), statistics in changes.flows.items() if to == rule.id]
        is_class = not outcome.classes or rule.then in outcome.classes
        is_action = new.refers(rule) or not (is_class or new.task.bands)
        return (
            any(statistics.rows for statistics in rows)
            and not is_action
            and new.task.refutes(outcome, rule.then, total(rows), drift.whole)
        )

    remarks = {}
    for rule in (rule for rule in new.body.listed if rule.id not in changes.reasons):
        drifted = drift.in_rule(rule.id)
        is_in_doubt = drifted or drift.is_unjudged(rule.id) or new.history.locks_answer(rule)
        if is_in_doubt and is_refuted(rule):
            remarks[rule.id] = Reason.REFUTED
        elif drifted:
            remarks[rule.id] = Reason.DRIFTED
    return remarks
