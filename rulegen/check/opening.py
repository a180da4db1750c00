"""Open a rule file, and say which hand-edited rules overlap or can never fire."""

from dataclasses import replace

from rulegen.check.gaps import gaps_and_overlaps
from rulegen.errors import RulegenError, note
from rulegen.formats.sources import File, open_file
from rulegen.interface import how_to, option_name
from rulegen.model.analysis.directions import reversals
from rulegen.model.ruleset import RuleSet
from rulegen.options import LearnOptions
from rulegen.rulefile.reader import parse


def open_rules(file: File, will_recount: bool = False) -> RuleSet:
    """Read a rule file, with notes on what it needs if it has no figures."""
    if not file.holds_rules:
        is_sql = file.name.lower().endswith(".sql")
        step = how_to("import", file=file.name) if is_sql else how_to("learn")
        raise RulegenError(f"{file.name} is not a rule file. Make one with: {step}")
    rule_set, edited = parse(file.read(), file.name)
    if rule_set.whole is None:
        sentences = (
            [f"{file.name} was edited, so its rules are read in order and the first match wins."]
            if edited
            else []
        )
        if not will_recount:
            figures = "Its figures" if edited else f"The figures of {file.name}"
            step = how_to("recount", file=file.name)
            sentences.append(f"{figures} are unknown. Recount them with: {step}")
        if sentences:
            note(" ".join(sentences))
        for line in [*gaps_and_overlaps(rule_set), *reversals(rule_set)]:
            note(line)
    return rule_set


def with_policy(options: LearnOptions) -> LearnOptions:
    """Replace the path in `start_from` with the rules that it names."""
    if (policy := options.start_from) is None:
        return options
    if not isinstance(policy, RuleSet):
        policy = open_rules(open_file(policy), will_recount=True)
    if not (policy.body.ends_in_default and policy.outcome.classes):
        raise RulegenError(
            f"{option_name('start_from')} takes an ordered list of rules that answer classes, such"
            " as an imported policy. Write other rules as SQL, and import that.",
            "start_from",
        )
    return replace(options, start_from=policy)
