"""The HTML target: one file to sign the rules off on, and to try a case."""

from rulegen.emit.render import render
from rulegen.model.analysis.importance import importance
from rulegen.model.language import words
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report import alerts
from rulegen.report.hand_edits import gaps_and_overlaps
from rulegen.report.listing import Entry, listing, tried_in_order
from rulegen.report.page import drawing, figures, form, lead, scorecard
from rulegen.report.ranking import gains


@words.isolating()
def html(rule_set: RuleSet, options: EmitOptions) -> str:
    shown, own, unseen = (
        listing(rule_set, options, sortable=True),
        lead.own_sample(rule_set),
        options.unseen,
    )
    every = shown if options.only_class is None else listing(rule_set, EmitOptions(unseen=unseen))
    own_name = "Recounted" if rule_set.counts.recounted else "Training"
    return render(
        "page/rules.html.j2",
        rule_set=rule_set,
        lead={
            "In short": alerts.lead(rule_set),
            "Purpose": lead.purpose(rule_set),
            "Data": lead.data(rule_set),
            "How well": lead.quality(rule_set, unseen),
            "Caution": lead.cautions(every.entries, rule_set.outcome.measure),
            "Audit": shown.findings,
            "Constraints": lead.constraints(rule_set),
            "Edits": lead.edits(rule_set),
            "Gaps and overlaps": gaps_and_overlaps(rule_set)
            if rule_set.history.edited_by_hand
            else [],
        },
        tiles=scorecard.tiles({own_name: own, "Unseen": unseen}),
        curves={own_name: gains(rule_set), "Unseen": unseen and gains(rule_set, unseen.figures())},
        budgets=alerts.budgets(rule_set),
        listing=shown,
        meanings=figures.meanings(rule_set),
        marks={entry.rule.id: _marks(entry) for entry in shown.entries},
        plot=figures.plot(rule_set, shown.entries),
        in_order=tried_in_order(rule_set),
        cards=drawing.cards(rule_set.tree, rule_set.rows) if rule_set.tree else [],
        palette=_palette(rule_set),
        sample=unseen or own,
        sample_name="unseen" if unseen else own_name.lower(),
        importance=dict(importance(rule_set)),
        knowledge=form.knowledge(rule_set),
        module=form.module(rule_set),
    )


def _marks(entry: Entry) -> list[str]:
    marks = {"wrong": entry.wrong, "weak": entry.weak and not entry.wrong, "decayed": entry.decayed}
    return [mark for mark, own in marks.items() if own]


def _palette(rule_set: RuleSet) -> drawing.Palette:
    """A mean's bar starts at nothing, or at the lowest mean if that is negative."""
    outcome = rule_set.outcome
    if outcome.classes:
        return drawing.Palette(outcome)
    means = [
        0,
        *(outcome.level(rows) for rows in map(rule_set.statistics, rule_set.all_rules) if rows),
    ]
    return drawing.Palette(outcome, (min(means), max(means)))
