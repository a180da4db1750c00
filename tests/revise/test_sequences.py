"""Any options, then any sequence of edits, recounts, refreshes, saves and loads."""

import math
import pickle
import random
import re
from collections import Counter
from pathlib import Path

import servers
from helpers import examples, is_full_run, module
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import rulegen
from rulegen.emit import code
from rulegen.model.predicates.thresholds import as_strict
from rulegen.model.rules.rule import Role
from rulegen.model.rules.tree import is_partition
from rulegen.options import EmitOptions

AGE = "added_years"  # a name that reads like an edit
KINDS = {AGE: "numeric", "debt": "numeric", "region": "nominal", "grade": "nominal"}
OUTCOMES = [
    {},
    {"cost": "bad=3"},
    {"weight": "size"},
    {"positive": "bad"},
    {"positive": "bad", "cutoff": 0.3, "count": "size"},
    {"positive": "bad", "increasing": "debt"},
    {"positive": "bad", "budget": "40%", "increasing": "debt"},
    {"positive": "bad", "budget": "40%", "increasing": ["debt", AGE]},
    {"positive": "bad", "bands": "decline 30%, check 15%, approve", "increasing": "debt"},
    {"positive": "bad", "bands": "decline > 80%, check > 40%, approve", "increasing": "debt"},
    {"positive": "bad", "bands": "decline 30%, check 15%, approve", "weight": "size"},
    {"positive": "bad", "precision": 0.8, "value": "debt"},
    {"outcome": "quantity"},
    {"outcome": "quantity", "increasing": "debt"},
    {"exposure": "size"},
]
SHAPES = [
    {},
    {"simplify": True},
    {"simplify": True, "max_rules": 4},
    {"max_rules": 5, "order": "grade=c,b,a"},
    {"derive": f"decades = {AGE} / 10", "ignore": AGE},
    {"split_first": AGE, "min_leaf": "5%"},
]
ADDED = [
    f"{AGE} < 25",
    "region = new",
    "debt >= 0.9 AND region in (n, s)",
    f"{AGE} > 60 and grade != a",
    "debt is missing",
    f"{AGE} * debt > 50 and region starts with N",
]
# What follows a node's id in a split. The empty text grows it, and the comma merges.
STEERS = [
    "=debt",
    f"={AGE}:47",
    f"={AGE}:30,47,55",
    f"={AGE}:30,47,missing",
    "=debt:0.2,0.4,0.7",
    f"={AGE}:missing",
    "=grade:b",
    "=region:n|s,missing",
    "=region:n|missing",
    "",
    ",",
]
BANDS = ["approve", "check", "decline"]
NUMBERS, DRIFTS = st.integers(0, 1000), st.sampled_from([0, 1, 1, 2])


def person(pick):
    cells = (
        pick.randrange(18, 80),
        pick.randrange(100) / 100,
        pick.choice("nsew"),
        pick.choice("abc"),
    )
    return dict(zip(KINDS, cells))


def probes():
    pick = random.Random(0)
    odd = {AGE: None, "debt": None, "region": "new", "grade": "z"}
    return [
        person(pick) | {k: v for k, v in odd.items() if pick.random() < 0.06} for _ in range(400)
    ]


PROBES = probes()


def table(options, seed, drift, unlabelled, rows=400):
    pick, found, has_blanks = random.Random(seed), [], seed % 2 == 0
    for _ in range(rows):
        row = person(pick) | {"size": pick.choice([1, 1, 2, 3])}
        old, north = row[AGE] > (40, 55, 30)[drift], row["region"] == "nes"[drift]
        z = (
            (2, -2, 3)[drift] * old
            + 3 * row["debt"]
            + 2 * north
            - (row["grade"] == "a") * drift
            - 2
        )
        bad = pick.random() < 1 / (1 + math.exp(-2 * z))
        if "exposure" in options:
            row["y"] = bad * row["size"] * pick.randrange(3)
        else:
            row["y"] = (
                round(10 * z + pick.gauss(50, 5)) if "outcome" in options else ("good", "bad")[bad]
            )
        if drift and pick.random() < 0.02:
            row |= pick.choice([{"region": "new"}, {AGE: None}, {"grade": "z"}])
        if has_blanks and pick.random() < 0.15:
            row[pick.choice([AGE, "region"])] = None
        if pick.random() < unlabelled * row["debt"]:  # the riskier rows more often lack an outcome
            row["y"] = None
        found.append(row)
    return found


class Sequences(RuleBasedStateMachine):
    @initialize(
        outcome=st.sampled_from(OUTCOMES),
        shape=st.sampled_from(SHAPES),
        seed=NUMBERS,
        unlabelled=st.sampled_from([0, 0.4]),
    )
    def learn(self, outcome, shape, seed, unlabelled):
        self.options, self.unlabelled = outcome | shape, unlabelled
        if self.has_limits:
            self.options.pop("simplify", None)
        self.rows = self.counted_rows = table(self.options, seed, 0, unlabelled)
        self.model = rulegen.learn(self.rows, "y", only=list(KINDS), **self.options)
        self.referral = "refer" if self.model.classes else -1
        self.unknown = "check" if "bands" in self.options else None  # the last band but one
        self.held = {}  # by probe, the answer that a person gave it
        self.thresholds, self.retired, self.is_resized = set(), set(), False
        self.settings_edited, self.has_decisions = {}, False

    @property
    def rule_set(self):
        return self.model._rule_set

    @property
    def has_alerts(self):
        return bool(self.options.keys() & {"budget", "precision"})

    @property
    def has_limits(self):
        return self.has_alerts or "bands" in self.options

    def rank(self, then):
        return BANDS.index(then) if "bands" in self.options else self.rule_set.outcome.rank(then)

    def fired(self):
        return list(map(self.rule_set.match, PROBES))

    def label(self, number):
        if "bands" in self.options:
            return BANDS[number % 3]
        return self.model.classes[number % 2] if self.model.classes else number % 90

    def become(self, new, moved=False):
        before, after = ({r.id: r for r in own._rule_set.all_rules} for own in (self.model, new))
        assert not self.retired & after.keys()
        self.retired |= before.keys() - after.keys()
        for key in before.keys() & after.keys():
            assert moved or set(before[key].when) == set(after[key].when)
            assert before[key].role is after[key].role
        self.model = new

    def adjusts(self, split):
        key, _, how = split.partition("=")
        node = self.rule_set.tree.node[key] if split else None
        return bool(node and node.children and node.column == how.partition(":")[0])

    def edit(self, with_data, decides=lambda old, new: False, **given):
        """A later edit may take over the rows of an earlier one."""
        old, before = self.model, self.fired()
        try:
            new = old.edit(self.rows if with_data else None, **given)
        except rulegen.RulegenError as error:
            assert error.option in ("split", "grow", "merge") or re.search(
                "After this edit|next threshold|Use on_unknown|Add data=|no row can", str(error)
            )
            return False
        self.settings_edited |= {key: given[key] for key in given.keys() & {"cutoff", "on_unknown"}}
        self.has_decisions |= bool(given.keys() - {"cutoff", "on_unknown", "name"})
        self.become(new, moved="move" in given or self.adjusts(given.get("split", "")))
        for j, (was, now) in enumerate(zip(before, self.fired())):
            lost_guard = was.role is Role.GUARD and was not in self.rule_set.rules
            if decides(was, now) and not (self.rule_set.refers(now) or lost_guard):
                self.held[j] = now.then
            elif "cutoff" in given and old._rule_set.history.locks_answer(was):
                assert now.then == was.then
            elif (was.id, was.then) != (now.id, now.then):
                self.held.pop(j, None)
        if with_data:
            self.counted_rows = self.rows
            self.check_report(old, self.rows, counted=True)
        return True

    @precondition(lambda self: any(t.bounded for own in self.rule_set.tests.values() for t in own))
    @rule(number=NUMBERS, step=st.sampled_from([-4, 0.5, 6]), with_data=st.booleans())
    def move(self, number, step, with_data):
        tests = [test for own in self.rule_set.tests.values() for test in own]
        ends = sorted(
            {(t.column, end) for t in tests for end in (t.above, t.up_to) if end is not None}
        )
        name, end = ends[number % len(ends)]
        old = as_strict(end) or end
        new = round(old + step / (1 if AGE in name else 100), 6)
        if self.edit(with_data, lambda was, now: was.then != now.then, move={name: f"{old}:{new}"}):
            self.thresholds = self.thresholds - {(name, old)} | {(name, new)}

    @rule(number=NUMBERS, label=NUMBERS, with_data=st.booleans())
    def answer(self, number, label, with_data):
        key = self.rule_set.all_rules[number % len(self.rule_set.all_rules)].id
        self.edit(with_data, lambda was, now: now.id == key, answer={key: self.label(label)})

    @rule(when=st.sampled_from(ADDED), label=NUMBERS, with_data=st.booleans())
    def add(self, when, label, with_data):
        self.edit(
            with_data, lambda was, now: now.id != was.id, add=f"{when} -> {self.label(label)}"
        )

    @precondition(lambda self: self.rule_set.body.added or self.rule_set.body.ordered)
    @rule(number=NUMBERS, with_data=st.booleans())
    def drop(self, number, with_data):
        body = self.rule_set.body
        rules = [r for r in (body.rules if body.ordered else body.added) if not r.is_fallback]
        if rules and self.edit(
            with_data, lambda was, now: was.then != now.then, drop=rules[number % len(rules)].id
        ):
            self.thresholds.clear()
            self.is_resized = True

    @precondition(lambda self: self.rule_set.tree)
    @rule(number=NUMBERS, how=st.sampled_from(STEERS), at_inner_node=st.booleans())
    def steer(self, number, how, at_inner_node):
        nodes = self.rule_set.tree.nodes
        keys = [node.id for node in nodes if bool(node.children) == at_inner_node] or [nodes[0].id]
        key, other = keys[number % len(keys)], keys[(number + 1) % len(keys)]
        given = {"merge": f"{key},{other}"} if how == "," else {"split": key + how}
        if self.edit(True, **(given if how else {"grow": key})):
            self.is_resized = True
            self.thresholds = set() if how == "," or at_inner_node else self.thresholds
            self.thresholds |= {(AGE, 47)} if "47" in how else set()

    def adjustments(self):
        nodes = [node for node in self.rule_set.body.nodes if node.children]
        splits = [how for how in STEERS if how.startswith("=")]
        return [(node, how) for node in nodes for how in splits if self.adjusts(node.id + how)]

    @precondition(lambda self: self.adjustments())
    @rule(number=NUMBERS)
    def adjust(self, number):
        adjustments, old = self.adjustments(), self.rule_set
        node, how = adjustments[number % len(adjustments)]
        if self.edit(True, split=node.id + how):
            self.is_resized, self.thresholds = True, set()
            assert is_partition([each.spec for each in self.rule_set.tree.nodes])
            answers = {each.id: each.then for each in self.rule_set.rules}
            for locked in filter(old.history.locks_answer, old.rules):
                assert answers.get(locked.id, locked.then) == locked.then

    @precondition(lambda self: "positive" in self.options and not self.has_limits)
    @rule(cutoff=st.sampled_from([0.05, 0.5, 0.95]), with_data=st.booleans())
    def cutoff(self, cutoff, with_data):
        self.edit(with_data, cutoff=cutoff)

    @rule(with_data=st.booleans())
    def refer(self, with_data):
        assert self.edit(
            with_data, on_unknown=self.referral, name={self.model.fallbacks[-1].id: "Last"}
        )
        self.unknown = self.referral

    @rule(seed=NUMBERS, drift=DRIFTS)
    def recount(self, seed, drift):
        self.counted_rows = table(self.options, seed, drift, self.unlabelled)
        new = self.model.recount(self.counted_rows)
        assert new.fingerprint == self.model.fingerprint
        self.become(new)

    @rule(seed=NUMBERS, drift=DRIFTS)
    def refresh(self, seed, drift):
        old, rows = self.model, table(self.options, seed, drift, self.unlabelled)
        try:
            new = old.refresh(rows)
        except rulegen.RulegenError as error:
            edited = self.is_resized or any(own.edited for own in old.rules + old.fallbacks)
            assert self.has_limits and edited, error
            return
        self.rows = rows
        if new._rule_set.counts is not old._rule_set.counts:
            self.counted_rows = rows
        self.become(new, moved=self.has_alerts)
        alerts = [row["y"] for row in rows if self.rule_set.match(row).then == "bad"]
        assert len(alerts) <= 0.4 * len(rows) or "budget" not in self.options
        outcomes = [y for y in alerts if y is not None]
        assert outcomes.count("bad") >= self.options.get("precision", 0) * len(outcomes)
        if "bands" in self.options and self.rule_set.history.changes.drifted:
            self.check_bands(rows)
        self.check_report(old, self.rows, self.rule_set.history.changes.drifted)

    @rule(seed=NUMBERS)
    def refresh_after_a_drift(self, seed):
        self.refresh(seed, 1 + seed % 2)

    @rule(seed=NUMBERS, drift=DRIFTS)
    def relearn(self, seed, drift):
        old, rows = self.model, table(self.options, seed, drift, self.unlabelled)
        is_edited = any(each.edited for each in old.rules + old.fallbacks)
        try:
            new = old.refresh(rows, relearn=True)
        except rulegen.RulegenError as error:
            assert "would lose these edits" in str(error)
            assert self.has_decisions
            return
        assert not (is_edited or self.thresholds), "an edit was lost"
        options = self.options | self.settings_edited
        assert new.emit("json") == rulegen.learn(rows, "y", only=list(KINDS), **options).emit(
            "json"
        )
        changed = sum(
            row["size"] if "count" in options else 1
            for row, was, now in zip(rows, old.predict(rows), new.predict(rows))
            if was != now
        )
        assert not changed or f"The answer changes for {changed:,} of" in new.changes
        new.save("rules.json")  # which, like that of any learning, holds no report of a change
        self.model, self.rows, self.counted_rows = rulegen.load("rules.json"), rows, rows
        self.retired, self.is_resized, self.has_decisions = set(), False, False

    @rule(pickled=st.booleans())
    def save_and_load(self, pickled):
        self.model.save("rules.json")
        new = pickle.loads(pickle.dumps(self.model)) if pickled else rulegen.load("rules.json")
        assert (new.fingerprint, new.changes) == (self.model.fingerprint, self.model.changes)
        assert [r.edited for r in new.rules] == [r.edited for r in self.model.rules]
        assert new._rule_set.history.decided_regions == self.rule_set.history.decided_regions
        self.become(new)

    def check_bands(self, rows):
        sizes, labelled, cases = Counter(), Counter(), Counter()
        for row in rows:
            band, size = (
                self.rule_set.match(row).then,
                row["size"] if "weight" in self.options else 1,
            )
            sizes[band] += size
            labelled[band] += size * (row["y"] is not None)
            cases[band] += size * (row["y"] == "bad")
        if ">" in self.options["bands"]:
            for band, rate in {"decline": 0.8, "check": 0.4}.items():
                assert cases[band] >= rate * labelled[band]
        else:
            for band, share in {"decline": 0.3, "check": 0.15, "approve": 0.55}.items():
                assert abs(sizes[band] / sizes.total() - share) <= 0.02 + 1e-9

    def check_report(self, old, rows, counted):
        self.model.save("rules.json")
        saved, answers, changed = rulegen.load("rules.json"), Counter(), 0
        for row in rows:
            was, now = (own._rule_set.match(row) for own in (old, saved))
            times = row["size"] if "count" in self.options else 1
            answers[now.id] += times
            changed += times * (was.then != now.then)
        assert f"The answer changes for {changed:,} of {answers.total():,} rows." in saved.changes
        step = saved._rule_set.history.changes
        differing = set(old._rule_set.all_rules) ^ set(saved._rule_set.all_rules)
        assert {rule.id for rule in differing} <= step.reasons.keys()
        for own in saved._rule_set.body.listed:
            assert not counted or saved._rule_set.volume(own) == answers[own.id]
            if saved._rule_set.history.changes.drifted is not None:
                said = (
                    rf"(on|for) {answers[own.id]:,} rows?( \(.* with an outcome\))?"
                    if answers[own.id]
                    else "no rows"
                )
                assert re.search(rf"(?m)^{own.id} .*{said}$", saved.changes)

    @invariant()
    def known_figures_can_be_recounted(self):
        """Also those that outlive an edit without data."""
        rule_set, answers = self.rule_set, Counter()
        for row in self.counted_rows:
            answers[rule_set.match(row).id] += row["size"] if "count" in self.options else 1
        for listed in filter(rule_set.statistics, rule_set.body.listed):
            assert rule_set.volume(listed) == answers[listed.id]

    @invariant()
    def decisions_hold(self):
        rule_set, fired = self.rule_set, self.fired()
        for j, then in self.held.items():
            assert fired[j].then == then or rule_set.refers(fired[j]), PROBES[j]
        for name, end in self.thresholds:
            ends = [own for test in rule_set.tests[name] for own in (test.above, test.up_to)]
            assert end in [*ends, *map(as_strict, ends)]
        if rule_set.unknown is not None:
            own = rule_set.match(dict.fromkeys(KINDS))
            tested = any(r.when and r.role is Role.LEARNED for r in rule_set.rules)
            had_blanks = any(column.seen and column.seen.blanks for column in rule_set.used)
            assert own.then == self.unknown or own.role is Role.ADDED or had_blanks or not tested

    @invariant()
    def guards_are_for_tested_columns(self):
        rule_set = self.rule_set
        tests = [t for r in rule_set.all_rules if r.role is not Role.GUARD for t in r.when]
        names = {n for t in tests for n in (t.column, *rule_set.column[t.column].sources)}
        assert all(r.when[0].column in names for r in rule_set.rules if r.role is Role.GUARD)

    @invariant()
    def options_hold(self):
        rule_set = self.rule_set
        learned = [own for own in rule_set.body.listed if own.role in (Role.LEARNED, Role.DEFAULT)]
        learned = [own for own in learned if own.when or not self.has_limits]
        upholding = self.is_resized or any(map(rule_set.history.upholds_edit, learned))
        assert upholding or len(learned) <= self.options.get("max_rules", math.inf)
        if "split_first" in self.options:
            assert all(own.when[0].column == AGE for own in learned)
        for row in PROBES[:40] if "increasing" in self.options else ():
            fired = (rule_set.match(row | {"debt": debt / 25}) for debt in range(26))
            ranks = [self.rank(own.then) for own in fired if not rule_set.refers(own)]
            assert ranks == sorted(ranks)

    @invariant()
    def code_agrees(self):
        wanted = [(own.id, own.then) for own in self.fired()]
        python = module(code.python(self.rule_set, EmitOptions(), formatted=False))
        assert [(python.explain(row).id, python.predict(row)) for row in PROBES] == wanted
        engine = servers.Sqlite(Path("probes.sqlite"))
        engine.load(KINDS, PROBES)
        select = self.model.emit("sql", dialect="sqlite", select="t").rstrip().rstrip(";")
        assert engine.run(f"SELECT rule_id, prediction FROM (\n{select}\n) ORDER BY n") == wanted


TestSequences = Sequences.TestCase
TestSequences.settings = settings(examples(20), stateful_step_count=8 if is_full_run() else 4)
