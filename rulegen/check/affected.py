"""Count the rows that a change of rules affects."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from rulegen.check.diff import MOST_REGIONS, Comparison, Difference, Disagreement, falls_back
from rulegen.check.flows import Flow, Impact, recorded_impact
from rulegen.errors import RulegenError, holding_notes
from rulegen.formats.raw import Array, RawTable
from rulegen.model.outcomes.base import Sample
from rulegen.model.ruleset import RuleSet
from rulegen.options import ReadOptions
from rulegen.scoring import matches
from rulegen.scoring.inputs import saved_features, saved_response
from rulegen.table.features import Feature


def count_on_table(difference: Difference, table: RawTable, reading: ReadOptions) -> Difference:
    """Run both rule sets on the table, and count its rows in each flow and region."""
    old, new = difference.old, difference.new
    # Rows are sized by the count and weight columns of the new rules, or else of the old.
    weighing = new if new.outcome.count or new.outcome.weight else old
    rows, response = saved_response(table, weighing, None, reading)
    old_features, new_features = (saved_features(rows, rules, reading) for rules in (old, new))
    # Each pair of rules is coded as one number, so that NumPy can find the pairs that occur.
    codes = matches.fired(old, old_features, len(rows)) * len(new.all_rules)
    codes += matches.fired(new, new_features, len(rows))
    codes, flow_of_row = np.unique(codes, return_inverse=True)
    sizes = response.tally(flow_of_row, len(codes))
    flows = [
        Flow(old.all_rules[i], new.all_rules[j], size.volume, None)
        for i, j, size in zip(*np.divmod(codes, len(new.all_rules)), sizes)
    ]

    def with_outcomes(rule_set: RuleSet) -> Impact:
        """Add the actual outcomes, if the table has them in a form that these rules know."""
        with holding_notes(), suppress(RulegenError):
            target = table.find(rule_set.outcome.target)
            counted, actual = saved_response(table, rule_set, target, reading)
            # The two rule sets may leave out different rows for having no weight.
            actual = actual.take(np.flatnonzero(np.isin(counted.lines, rows.lines)))
            if len(actual.labelled):
                tallies = actual.tally(flow_of_row[np.isin(rows.lines, counted.lines)], len(flows))
                measured = [replace(flow, statistics=s) for flow, s in zip(flows, tallies)]
                return Impact(measured, actual.outcome)
        return Impact(flows, None)

    before, after = with_outcomes(old), with_outcomes(new)
    changes = np.array([flow.changes_answer for flow in flows])
    staying, changing = response.tally(changes[flow_of_row].astype(np.intp), 2)
    if (weight := response.outcome.weight) and changing.volume:
        share = response.outcome.coverage(changing, staying + changing)
        difference = replace(difference, changed_weight=(weight, share))

    comparison = Comparison(old, new)
    if not difference.complete:
        difference = _from_largest_flows(difference, comparison, flows)
    features = _shared_features(comparison, old_features, new_features)
    positions = dict(zip([(flow.old.id, flow.new.id) for flow in flows], _grouped(flow_of_row)))

    def rows_in(region: Disagreement, flow: Flow) -> int:
        passing = matches.passing(features, region.when, positions[flow.old.id, flow.new.id])
        return response.take(passing).rows

    counted = _with_impact(difference, after if weighing is new else before, rows_in)
    return replace(counted, source=rows.name, samples=_samples(before, after))


def count_as_recorded(difference: Difference, source: str) -> Difference:
    """Take the counts of the edit or refresh that made the new rules, and read no rows."""
    old, new = difference.old, difference.new
    if not (impact := recorded_impact(new)):
        return difference
    regions_per_flow = Counter((region.old.id, region.new.id) for region in difference.regions)

    def rows_in(region: Disagreement, flow: Flow) -> int | None:
        """How a flow's rows divide among several regions was not recorded."""
        return flow.rows if regions_per_flow[flow.old.id, flow.new.id] == 1 else None

    before = replace(impact, outcome=replace(old.outcome, classes=new.outcome.classes))
    counted = _with_impact(difference, impact, rows_in)
    return replace(counted, source=source, samples=_samples(before, impact))


def _with_impact(
    difference: Difference, impact: Impact, rows_in: Callable[[Disagreement, Flow], int | None]
) -> Difference:
    """Give each region its rows, and put the largest first."""
    flows = {(flow.old.id, flow.new.id): flow for flow in impact.flows}
    regions = []
    for region in difference.regions:
        flow = flows.get((region.old.id, region.new.id))
        regions.append(replace(region, rows=rows_in(region, flow) if flow else 0))
    regions.sort(key=lambda region: -(region.rows or 0))
    return replace(difference, regions=regions, impact=impact)


def _samples(before: Impact, after: Impact) -> list[Sample | None]:
    return [
        Sample(before.outcome, before.answered("old")) if before.outcome else None,
        Sample(after.outcome, after.answered("new")) if after.outcome else None,
    ]


def _from_largest_flows(
    difference: Difference, comparison: Comparison, flows: list[Flow]
) -> Difference:
    """Where there are too many regions to list, list those of the flows with the most rows."""
    changing = [flow for flow in flows if flow.changes_answer]
    changing.sort(key=lambda flow: -flow.rows)
    regions = (region for flow in changing for region in comparison.between(flow.old, flow.new))
    fallen = [(f.old.id, f.new.id) for f in flows if falls_back(f.old, f.new, difference.new)]
    return replace(difference, regions=list(islice(regions, MOST_REGIONS)), to_fallback=fallen)


def _shared_features(
    comparison: Comparison, old: dict[str, Feature], new: dict[str, Feature]
) -> dict[str, Feature]:
    """Return the values of the columns that regions test, under their shared names."""
    features = {comparison.new.shared_name(name): feature for name, feature in new.items()}
    for name, feature in old.items():
        other = features.setdefault(name := comparison.old.shared_name(name), feature)
        # A region may test a missing marker as a value, so the reading with fewer markers serves.
        if set(feature.column.spelling.missing) < set(other.column.spelling.missing):
            features[name] = feature
    return features


def _grouped(groups: Array) -> list[Array]:
    """Return the positions of the rows in group 0, in group 1, and so on."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
