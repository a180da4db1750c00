"""Warn of rules that will not hold on new rows, and explain why only one rule was learned."""

from collections.abc import Sequence

from rulegen.errors import note, quoted, warn
from rulegen.interface import option_name
from rulegen.learner.algorithms import find_algorithm
from rulegen.learner.data.dataset import Dataset, Profile
from rulegen.learner.screening.derived import personal_columns
from rulegen.learner.screening.identifiers import FEW, id_like
from rulegen.model.language.words import percent
from rulegen.model.outcomes.rate import Rate
from rulegen.model.ruleset import RuleSet
from rulegen.options import LearnOptions
from rulegen.table.names import names_a_code

RARE = 0.25  # of the rows
FEWEST_ROWS = 8  # below this, a column may have no repeats by chance


def warn_of_rules(rule_set: RuleSet, profiles: Sequence[Profile], options: LearnOptions) -> None:
    """Warn of cuts of a date, of columns that may name their rows, and of a single rule."""
    for profile in profiles:
        name, tests = quoted(profile.column.name), rule_set.tests.get(profile.column.name, [])
        if profile.column.kind == "date" and any(test.bounded for test in tests):
            last = max(bound for test in tests for bound in (test.above, test.up_to) if bound)
            warn(
                f"The rules cut {name} at {last}. If that column says when each row happened,"
                " every future row will fall after the cut. To learn only from its parts, such as"
                f" the weekday, use {option_name('time')}."
            )
        names_rows = profile.column.kind == "nominal" or profile.span == profile.distinct - 1
        if tests and names_rows and FEWEST_ROWS <= profile.distinct == profile.present <= FEW:
            ignore = option_name("ignore", placeholder=name)
            warn(
                f"The rules use {name}, which differs in every row, so they may only memorise this"
                f" table. If it is an ID, leave it out with {ignore}."
            )
    if bands := rule_set.task.bands:
        note(
            f"{quoted(bands[0].name)} takes the rows with the highest rate of"
            f" {quoted(rule_set.outcome.positive)}, and {quoted(bands[-1].name)} the lowest."
        )
        return  # their learner points out each empty band
    if len(rule_set.body.listed) == 1 and options.max_rules != 1 and options.max_depth != 0:
        _explain_one_rule(rule_set, options)
    outcome = rule_set.outcome
    if isinstance(outcome, Rate) and not any(outcome.flags(r.then) for r in rule_set.all_rules):
        positive = quoted(outcome.positive)
        warn(f"The rules flag no rows, so they will find no {positive} in new rows either.")


def point_out_ids_and_people(dataset: Dataset, rule_set: RuleSet) -> None:
    """Note the tests of IDs and personal text that a textbook algorithm, unscreened, may make."""
    contents = personal_columns(dataset)
    for profile in dataset.profiles:
        name, tests = profile.column.name, rule_set.tests.get(profile.column.name, [])
        if not tests or name in dataset.named.columns:
            continue
        advice = f"To leave it out, name it with {option_name('ignore')}."
        is_cut = any(test.bounded for test in tests)
        if name in contents:
            warn(f"The rules show values of {quoted(name)}, which holds {contents[name]}. {advice}")
        elif is_cut and names_a_code(name) and not id_like(profile):  # screening notes the rest
            warn(f"The rules cut {quoted(name)} into ranges, but it is named like an ID. {advice}")


def _explain_one_rule(rule_set: RuleSet, options: LearnOptions) -> None:
    outcome, whole = rule_set.outcome, rule_set.whole
    assert whole
    if len(outcome.classes) == 1:
        return  # reading the table has already given a note about that
    why, advice = "no split explains more than chance would", "More rows or other columns may help"
    if stuck := find_algorithm(options.algorithm).stuck:
        why, advice = stuck
    elif not outcome.SEGMENTS:
        share, label = min((share, str(label)) for label, share in outcome.shares(whole).items())
        if share < RARE:
            why = f"{quoted(label)} is {percent(share)} of the rows, and the majority in no segment"
            positive = option_name("positive", placeholder=quoted(label))
            advice = f"To find the segments where it is most common, try {positive}"
    limiting = ("min_leaf", "min_gain", "increasing", "decreasing")
    limits = [option_name(name) for name in limiting if name in options.given]
    within = f" within {' and '.join(limits)}" if limits else ""
    note(f"There is only one rule, as{within} {why}. {advice}.")
