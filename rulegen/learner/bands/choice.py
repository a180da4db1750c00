"""Learn bands from the top: each takes its rows from those that the bands above it leave."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, count, pairwise

from rulegen.errors import RulegenError, note, option_error, plural, quoted
from rulegen.interface import option_name
from rulegen.learner.alerts.bin_grid import Alert
from rulegen.learner.alerts.choice import check_learnable
from rulegen.learner.alerts.sample import AlertSample
from rulegen.learner.alerts.search import Shape
from rulegen.learner.bands import shortening
from rulegen.learner.bands.order import check_order
from rulegen.learner.bands.search import BandSearch
from rulegen.learner.bands.shortening import Bands
from rulegen.learner.counting import counted
from rulegen.learner.data.dataset import Dataset, columns_of
from rulegen.model.language.words import percent
from rulegen.model.outcomes.rate import Rate
from rulegen.model.rules.rule import DecisionList, Role, Rule
from rulegen.model.ruleset import RuleSet
from rulegen.model.tasks import SHARE_TOLERANCE, Band, BandTask
from rulegen.options import LearnOptions
from rulegen.options.bands import join_bands, parse_bands

LENGTH = 12  # of the whole list by default, with its guards
ATTEMPTS = 3  # to meet the shares on the whole table, where the search saw only a sample


def learn_bands(dataset: Dataset, options: LearnOptions) -> RuleSet:
    task = dataset.constraints.bands or BandTask(bands=parse_bands(options.bands))
    check_order(task, dataset.outcome)
    actions = tuple(name for name in task.names if name not in dataset.outcome.classes)
    usual = task.names[-1] if task.names[-1] in actions else None
    start = RuleSet(
        columns=columns_of(dataset),
        body=DecisionList((), (Rule("F1", (), task.names[-1], Role.DEFAULT),)),
        outcome=replace(dataset.outcome, actions=actions, usual=usual),
        constraints=replace(dataset.constraints, bands=task),
    )
    rule_set = fill_bands(start, dataset, options)
    answers = {rule.then for rule in rule_set.rules}
    for band in task.bands:
        if band.rate is not None and band.name not in answers:
            note(
                f"The band {quoted(band.name)} is empty, as no rule for it has a rate above"
                f" {percent(band.rate)}. Ask for a lower rate, or give more rows or columns."
            )
    return rule_set


def fill_bands(
    start: RuleSet, dataset: Dataset, options: LearnOptions, earlier: Sequence[Rule] = ()
) -> RuleSet:
    """Learn the bands below the rules of `start`, which stay on top, and count the result.

    The search begins at the `earlier` rules, and one that it leaves unchanged keeps its id.
    """
    filling = _Filling(counted(start, dataset), dataset, options, earlier)
    return filling.by_share() if filling.task.by_share else filling.by_rate()


class _Filling:
    def __init__(
        self, start: RuleSet, dataset: Dataset, options: LearnOptions, earlier: Sequence[Rule]
    ) -> None:
        task, outcome, whole = start.constraints.bands, start.outcome, start.whole
        assert task and isinstance(outcome, Rate) and whole
        check_learnable(outcome, start.statistics(start.fallbacks[-1]) or whole, dataset, "Bands")
        self.start, self.dataset, self.earlier = start, dataset, earlier
        self.task, self.outcome, self.whole = task, outcome, whole
        self.upper = task.bands[:-1]
        most_rules = options.max_rules or max(LENGTH, 3 * len(self.upper))
        if most_rules < len(self.upper):
            needed = plural(len(self.upper), "rule")
            raise option_error("max_rules", f"{len(task.bands)} bands need {needed} or more.")
        in_use = sum(rule.role is Role.LEARNED for rule in start.rules)
        fixed, known = ([rule.when for rule in rules] for rules in (start.rules, earlier))
        self.sample = AlertSample(dataset, whole, outcome, task, options, fixed, known)
        self.shape = self.sample.shape._replace(max_rules=max(most_rules - in_use, len(self.upper)))
        self.counts_guards = not options.max_rules

    def by_share(self) -> RuleSet:
        """Search again, with corrected shares, if the sample misjudged the whole table's."""
        pinned = self._shares(self.start)
        wanted = {band.name: (band.share or 0) - pinned[band.name] for band in self.upper}
        asked = wanted
        for _ in range(ATTEMPTS):
            rules = self._search(asked)
            rule_set = self._listed(rules)
            if not self._breaks_limits(rule_set):
                return rule_set
            actual, in_sample = self._shares(rule_set), self._sample_shares(rules.values())
            corrected = {
                name: round(wanted[name] + share - (actual[name] - pinned[name]), 9)
                for name, share in zip(wanted, in_sample)
            }
            if all(abs(corrected[name] - asked[name]) < 1e-6 for name in asked):
                break
            asked = corrected
        raise self._shares_missed(rule_set)

    def by_rate(self) -> RuleSet:
        """Drop, from the top, each rule that does not exceed its rate on the whole table."""
        rule_set = self._listed(self._search({}))
        rates = {band.name: band.rate for band in self.upper}

        def falls_short(rule: Rule) -> bool:
            rows = rule_set.counts.statistics[rule.id]
            return not rows.rows or self.outcome.level(rows) <= (rates[str(rule.then)] or 0)

        while poor := next(filter(falls_short, rule_set.rules[len(self.start.rules) :]), None):
            rule_set = self._numbered([r for r in rule_set.rules if r is not poor])
        return rule_set

    def _search(self, shares: Mapping[str, float]) -> dict[str, list[Alert]]:
        """Return the rules of each band. Too long a list is searched again on fewer columns."""
        grid, shape = self.sample.grid, self.shape
        start = [[self._alert(r) for r in self.earlier if r.then == b.name] for b in self.upper]
        bands = self._from_the_top(shares, shape, start)
        if self.counts_guards and shortening.length_of(grid, bands) > shape.max_rules:
            multipliers = self._multipliers(shares)
            start = shortening.shortened(self.sample.search, bands, multipliers, shape.max_rules)
            columns = shortening.tested_columns(start)
            places = max(shape.max_rules - shortening.guard_count(grid, columns), len(bands))
            barred = frozenset(range(len(grid.features))) - columns
            shape = shape._replace(max_rules=places, barred=barred)
            shorter = self._from_the_top(shares, shape, start)
            # The shares come before the length.
            if not shares or self._miss(shorter, shares) <= max(
                self._miss(bands, shares), SHARE_TOLERANCE
            ):
                bands = shorter
        return {band.name: rules for band, rules in zip(self.upper, bands)}

    def _multipliers(self, shares: Mapping[str, float]) -> list[float]:
        """Return the rate at the lower edge of each band."""
        if not shares:
            return [band.rate or 0.0 for band in self.upper]
        table_load = float(self.sample.load.sum())
        edges = accumulate(shares.values())
        return [self.sample.search.multiplier(edge * table_load) for edge in edges]

    def _sample_shares(self, bands: Iterable[Sequence[Alert]]) -> list[float]:
        sample, above, edges = self.sample, list[Alert](), [0.0]
        for rules in bands:
            above += rules
            edges.append(float(sample.load[sample.flagged(above)].sum() / sample.load.sum()))
        return [lower - upper for upper, lower in pairwise(edges)]

    def _miss(self, bands: Bands, shares: Mapping[str, float]) -> float:
        """Return how far the worst band, the last included, is from its share of the sample."""
        misses = [has - wanted for has, wanted in zip(self._sample_shares(bands), shares.values())]
        return max(map(abs, [*misses, sum(misses)]))

    def _from_the_top(self, shares: Mapping[str, float], shape: Shape, start: Bands) -> Bands:
        """Search band after band. Places that one leaves unused go to those below."""
        sample, table_load = self.sample, float(self.sample.load.sum())
        bands: Bands = [[] for _ in self.upper]
        above, load_due = list[Alert](), 0.0
        for j, band in enumerate(self.upper):
            if not (sample.open & ~sample.flagged(above)).any():
                break
            places = (shape.max_rules - len(above)) // (len(bands) - j)
            search = BandSearch(sample, above, shape._replace(max_rules=places))
            if band.rate is not None:
                rules = search.for_rate(band.rate, start[j][:places])
            else:
                # This band and the last one share what the bands above have missed.
                missed = load_due - float(sample.load[sample.flagged(above)].sum())
                load = shares[band.name] * table_load
                capacity, load_due = load + missed / 2, load_due + load
                rules = search.for_share(capacity, start[j][:places]) if capacity > 0 else []
            bands[j] = sample.best_first(rules, above)
            above += rules
        return bands

    def _alert(self, rule: Rule) -> Alert:
        return tuple(map(self.sample.grid.test, rule.when))

    def _listed(self, by_band: Mapping[str, Sequence[Alert]]) -> RuleSet:
        grid, rules = self.sample.grid, list(self.start.rules)
        earlier = {(frozenset(self._alert(rule)), rule.then): rule for rule in self.earlier}
        for name, alerts in by_band.items():
            for alert in alerts:
                new = Rule("", tuple(grid.conditions(alert)), name)
                rules.append(earlier.get((frozenset(alert), name), new))
        return self._numbered(rules)

    def _numbered(self, rules: Sequence[Rule]) -> RuleSet:
        """Give the new rules the next ids, and count the list."""
        start, kept = self.start, {rule.id for rule in (*self.start.rules, *self.earlier)}
        numbers = count(start.last_id + 1 if kept or start.history.events else 1)
        numbered = (r if r.id in kept else replace(r, id=f"R{next(numbers)}") for r in rules)
        return counted(start.draft(DecisionList(tuple(numbered), start.fallbacks)), self.dataset)

    def _shares(self, rule_set: RuleSet) -> dict[str, float]:
        by_band = self.task.by_band(rule_set.answered or ())
        return {
            name: self.task.share_of(self.outcome, rows, self.whole)
            for name, rows in by_band.items()
        }

    def _breaks_limits(self, rule_set: RuleSet) -> bool:
        return bool(self.task.breaches(self.outcome, rule_set.answered or ()))

    def _shares_missed(self, closest: RuleSet) -> RulegenError:
        shares = self._shares(closest)
        bands = join_bands(Band(name, round(share, 3)) for name, share in shares.items())
        limits = f"{option_name('min_leaf')}, {option_name('max_rules')}"
        return option_error(
            "bands",
            f"no rules were found that come within 2 points of these shares. The closest give"
            f" {bands}. Ask for shares near those, loosen {limits} or {option_name('max_depth')},"
            " or give a column with more values.",
        )
