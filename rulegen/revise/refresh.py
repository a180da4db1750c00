"""Bring approved rules up to date: is there news, and if so, does a change do better?"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from rulegen.errors import holding_notes, note
from rulegen.learner.counting import with_reach
from rulegen.learner.data.dataset import Dataset
from rulegen.learner.induction import whole_numbers, with_seen
from rulegen.model.analysis.directions import new_reversal, reversals
from rulegen.model.columns.column import Label
from rulegen.model.history.log import Changes, Reason
from rulegen.model.outcomes.alerts import Alerts
from rulegen.model.outcomes.base import Statistics, total
from rulegen.model.rules.rule import Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.unknown import on_unknown
from rulegen.revise.alerts import AlertRefresh
from rulegen.revise.decisions import Decisions
from rulegen.revise.drift import News
from rulegen.revise.lists import refresh_list
from rulegen.revise.recount import changes_between, recounted, with_new_classes
from rulegen.revise.rows import NewRows, with_offers
from rulegen.revise.subtrees import refresh_tree
from rulegen.revise.trial import Trial
from rulegen.scoring.recount import counted

Size = Callable[[RuleSet], float]


def refresh(old: RuleSet, rows: NewRows) -> RuleSet:
    old = with_new_classes(old, rows)
    news = News(old, rows)
    rows.outcome.check_refreshable(news.drift.whole, rows.source)
    must_change = news.anywhere or _breaks_a_limit(old, rows)
    if must_change:
        with holding_notes():
            wider, rows = with_offers(old, rows)
            new = _changed(recounted(wider, rows), rows, news)
        kept = (own for own in new.columns if own.name in old.column or own.name in new.tests)
        new = replace(new, columns=tuple(kept))
        new = with_reach(
            replace(counted(new, rows.dataset.tally), kept_baseline=None), rows.dataset
        )
        for reversal in reversals(new):
            note(f"On {rows.source}, {reversal}")
    elif old.body.answered and old.whole and old.whole.rows >= news.drift.whole.rows:
        new = old  # other figures would be noise, as they rest on no more rows
    else:
        new = recounted(old, rows)
    changes = changes_between(old, new, rows)
    return replace(
        new, changes=replace(changes, news=must_change, reasons=_reasons(new, changes, news))
    )


def _breaks_a_limit(rule_set: RuleSet, rows: NewRows) -> bool:
    """Be it by chance: a budget is a guarantee."""
    outcome = rule_set.outcome
    return isinstance(outcome, Alerts) and bool(
        outcome.breaches(counted(rule_set, rows.dataset.tally).body.answered or ())
    )


def _changed(now: RuleSet, rows: NewRows, news: News) -> RuleSet:
    if isinstance(now.outcome, Alerts):
        new = AlertRefresh(now, now.outcome, rows).run(news.anywhere)
        is_stale = (
            new.fingerprint != now.fingerprint and new.outlook.precision == now.outlook.precision
        )
        return replace(new, outlook=new.outlook._replace(precision=None)) if is_stale else new
    if all(rule.is_decided for rule in now.all_rules):
        return now
    decisions = Decisions(now, whole_numbers(rows.dataset))
    if not (free := rows.outside(decisions.regions())):
        return now

    quiet = {frozenset(rule.when) for rule in news.quiet(now.rules)}

    def size(draft: RuleSet) -> float:
        """Infinite where the owner's limits forbid it. A quiet rule that is lost counts too."""
        upheld, root = decisions.upheld(draft), draft.tree and draft.tree.nodes[0]
        too_many = _size(draft) > max(_size(now), now.recipe.max_rules or math.inf)
        unsplit = root and now.constraints.first and not root.children
        if too_many or unsplit or new_reversal(now, upheld):
            return math.inf
        return _size(upheld) + len(quiet - {frozenset(rule.when) for rule in draft.rules})

    new = _answered_again(now, free, news, size)
    # In another list, a new rule would take the rows of its fallbacks, or of a decided default.
    if new.tree or (new.body.ends_in_default and not new.fallbacks[-1].is_decided):
        new = _restructured(new, free, size)
    return decisions.upheld(new)


def _size(rule_set: RuleSet) -> int:
    return sum(r.upholds or r.role in (Role.LEARNED, Role.DEFAULT) for r in rule_set.all_rules)


def _answered_again(now: RuleSet, free: Dataset, news: News, size: Size) -> RuleSet:
    """Where the rows refute an answer: in all such rules or, failing that, in those that may."""
    judged, outcome, whole = counted(now, free.tally), now.outcome, news.drift.whole
    refuted: dict[tuple[str, ...], Label] = {}

    def find(then: Label, evidence: Statistics, ids: list[str]) -> Label:
        if news.about(ids) and outcome.refutes(then, evidence, whole):
            refuted[tuple(ids)] = outcome.answer(evidence, whole)
        return then

    def changed(chosen: list[tuple[str, ...]]) -> RuleSet:
        return now.answering(
            lambda then, _, ids: refuted[tuple(ids)] if tuple(ids) in chosen else then
        )

    judged.answering(find)
    if size(changed(chosen := list(refuted))) == math.inf:
        chosen = []
        for ids in [*refuted, *reversed(refuted)]:  # one may make room for another
            if ids not in chosen and size(changed([*chosen, ids])) < math.inf:
                chosen.append(ids)
    return changed(chosen)


def _restructured(now: RuleSet, free: Dataset, size: Size) -> RuleSet:
    trial = Trial(now, free, size)
    if now.tree:
        refresh_tree(now.tree, trial)
    else:
        refresh_list(trial)
    if (new := trial.all_rows.rule_set) is trial.all_rows.approved:
        return now
    new = with_seen(_identified(new, now), free, new.used)
    return new if new.unknown is None else on_unknown(new, new.unknown)


def _identified(new: RuleSet, old: RuleSet) -> RuleSet:
    """A rule with the conditions of a replaced one is that rule. Others get the next ids."""
    olds, news = ({rule.id for rule in own.all_rules} for own in (old, new))
    gone = {(r.role, frozenset(r.when)): r for r in old.all_rules if r.id not in news}
    moves = dict.fromkeys(move for rule in old.all_rules for move in rule.moves)
    numbers, found = count(old.last_id + 1), {}
    for rule in (rule for rule in new.all_rules if rule.id not in olds):
        if same := gone.pop((rule.role, frozenset(rule.when)), None):
            found[rule.id] = replace(same, then=rule.then, evidence=rule.evidence)
        else:
            own = tuple(move for move in moves if any(map(move.placed, rule.when)))
            letter = "F" if rule.is_fallback else "R"
            found[rule.id] = replace(rule, id=f"{letter}{next(numbers)}", moves=own)
    new = new.revised(lambda rule: found.get(rule.id, rule))
    return replace(new, provenance=new.provenance._replace(last_id=old.last_id))


def _reasons(new: RuleSet, changes: Changes, news: News) -> dict[str, Reason]:
    before, outcome = {rule.id: rule for rule in changes.before}, new.outcome

    def is_refuted(rule: Rule) -> bool:
        rows = [own for (_, key), own in changes.flows.items() if key == rule.id]
        is_action = new.refers(rule) or (outcome.classes and rule.then not in outcome.classes)
        return (
            bool(rows)
            and not is_action
            and outcome.refutes(rule.then, total(rows), news.drift.whole)
        )

    found = dict.fromkeys(
        sorted(before.keys() - {rule.id for rule in new.all_rules}), Reason.OUTDONE
    )
    for rule in new.body.listed:
        was, drifted = before.get(rule.id), news.drifted(rule.id)
        if was and (rule.then != was.then or ((rule.is_decided or drifted) and is_refuted(rule))):
            found[rule.id] = Reason.REFUTED
        elif drifted:
            found[rule.id] = Reason.DRIFTED
    return found
