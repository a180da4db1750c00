"""The HTML target: one file to sign the rules off on, and to try a case."""

from rulegen.check.findings import find_faults
from rulegen.check.gaps import gaps_and_overlaps
from rulegen.emit import code
from rulegen.emit.alerts import caught_by
from rulegen.emit.options_line import OptionsLine
from rulegen.emit.render import render
from rulegen.emit.task_wording import describe_breach
from rulegen.emit.wording import wording
from rulegen.model.analysis.importance import importance
from rulegen.model.language import words
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.report.decisions import counted_decisions
from rulegen.report.findings import advice
from rulegen.report.listing import listing, tried_in_order
from rulegen.report.page import drawing, figures, form, lead, scorecard
from rulegen.report.ranking import gains


@words.isolating()
def html(rule_set: RuleSet, options: EmitOptions) -> str:
    shown, unseen = listing(rule_set, options, sortable=True), options.unseen
    # The cautions cover all rules, even where the table shows those of one class.
    full = shown if options.only_class is None else listing(rule_set, EmitOptions(unseen=unseen))
    counted = lead.counted_sample(rule_set)
    counted_on = "Last counted" if rule_set.counts.recounted else "Training"
    holdout_name = unseen.adjective if unseen else "unseen"
    tiles = scorecard.tiles({counted_on: counted, holdout_name.capitalize(): unseen}, rule_set.task)
    decisions = {
        counted_on: counted_decisions(rule_set),
        holdout_name.capitalize(): unseen and counted_decisions(rule_set, unseen),
    }
    gaps = gaps_and_overlaps(rule_set) if rule_set.history.edited_by_hand else []
    return render(
        "page/rules.html.j2",
        rule_set=rule_set,
        lead={
            "In short": wording(rule_set).in_short(rule_set),
            "Limits broken": list(map(describe_breach, rule_set.breaches())),
            "Purpose": lead.purpose(rule_set),
            "Data": lead.data(rule_set),
            "How well": lead.quality(rule_set, unseen),
            "Caution": lead.cautions(full.entries, rule_set.outcome.measure),
            "Audit": advice(find_faults(rule_set)),
            "Constraints": lead.constraints(rule_set),
            "Edits": lead.edits(rule_set),
            "Gaps and overlaps": gaps,
        },
        tiles=scorecard.with_expected(tiles, rule_set.expected),
        decisions={name: table for name, table in decisions.items() if table and table.rows},
        curves={
            counted_on: gains(rule_set),
            holdout_name.capitalize(): unseen and gains(rule_set, unseen.figures()),
        },
        budgets=rule_set.outlook.budgets if counted else (),
        caught=caught_by(rule_set),
        listing=shown,
        meanings=figures.meanings(rule_set),
        marks={entry.rule.id: drawing.marks(entry) for entry in shown.entries},
        plot=figures.plot(rule_set, shown.entries),
        in_order=tried_in_order(rule_set),
        cards=drawing.cards(rule_set.tree, rule_set.volume) if rule_set.tree else [],
        palette=drawing.palette(rule_set),
        sample=unseen or counted,
        sample_name=holdout_name if unseen else counted_on.lower(),
        later=f"on {holdout_name} rows" if unseen else "",
        options_line=OptionsLine.of(rule_set),
        importance=dict(importance(rule_set)),
        form=form.script_data(rule_set),
        module=code.javascript(rule_set, EmitOptions(), for_page=True),
    )
