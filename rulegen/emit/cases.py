"""The probe rows of `verify` with their answers, to test any other port of the rules."""

import csv
import io

from rulegen.emit.sql import output_names, renaming_advice
from rulegen.errors import RulegenError, some
from rulegen.model.columns.column import show
from rulegen.model.ruleset import RuleSet
from rulegen.options import EmitOptions
from rulegen.scoring.probes import answered_probes


def cases(rule_set: RuleSet, options: EmitOptions) -> str:
    """Return the rows as CSV. Programs read it, so no cell is escaped for a spreadsheet."""
    inputs, names = [c.name for c in rule_set.inputs], output_names(rule_set, options.as_name)
    added = [names["prediction"], names["rule_id"]]
    if taken := [name for name in added if name in inputs]:
        raise RulegenError(f"The rules test {some(taken)}. {renaming_advice()}.")
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\r\n")
    writer.writerow([*inputs, *added])
    for row, rule in answered_probes(rule_set):
        cells = ("" if row[name] is None else show(row[name]) for name in inputs)
        writer.writerow([*cells, show(rule.then), rule.id])
    return out.getvalue()
