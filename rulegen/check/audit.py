"""Open a rule file, and say which hand-edited rules overlap or can never fire."""

from dataclasses import replace

from rulegen.errors import RulegenError, note
from rulegen.formats.sources import File, open_file
from rulegen.model.analysis.directions import reversals
from rulegen.model.ruleset import RuleSet
from rulegen.options import LearnOptions
from rulegen.report.hand_edits import gaps_and_overlaps
from rulegen.rulefile.reader import parse


def open_rules(file: File, will_recount: bool = False) -> RuleSet:
    if not file.holds_rules:
        source = f"{file.name} --data DATA" if file.name.lower().endswith(".sql") else "DATA"
        raise RulegenError(
            f"{file.name} is not a rule file. Make one with: rulegen compile {source} -o rules.json"
        )
    rule_set, edited = parse(file.read(), file.name)
    if rule_set.whole is None:
        said = [f"{file.name} was edited, so the first match wins."] if edited else []
        if not will_recount:
            said.append(
                f"{'Its figures are' if edited else f'The figures of {file.name} are'} unknown."
            )
            said.append(f"Recount them with: rulegen compile {file.name} --data DATA")
        if said:
            note(" ".join(said))
        for line in [*gaps_and_overlaps(rule_set), *reversals(rule_set)]:
            note(line)
    return rule_set


def with_policy(options: LearnOptions) -> LearnOptions:
    """With the rules that --start-from names in place of their path."""
    if (policy := options.start_from) is None:
        return options
    if not isinstance(policy, RuleSet):
        policy = open_rules(open_file(policy), will_recount=True)
    if not (policy.body.ends_in_default and policy.outcome.classes):
        raise RulegenError(
            "--start-from takes an ordered list for classes, such as an imported policy. Write"
            " other rules as SQL, and import that."
        )
    return replace(options, start_from=policy)
