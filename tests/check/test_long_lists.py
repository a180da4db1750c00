"""Long lists take shorter ways through `verify` and `diff`, which must miss nothing."""

import random
import re

import pytest
from helpers import module, save

import rulegen
from rulegen.check.diff import compare_rules
from rulegen.scoring.probes import answered_probes

NAMES = "abcd"


def random_rows(count):
    pick = random.Random(0)
    return [{name: pick.randrange(100) + 0.25 for name in NAMES} for _ in range(count)]


def random_whens(count):
    pick = random.Random(1)
    whens = []
    for j in range(count):
        low, high = pick.sample(NAMES, 2)
        tests = f"{low} <= {pick.randrange(5, 45)}.5 AND {high} > {pick.randrange(55, 95)}.5"
        whens.append(f"WHEN {tests} THEN '{'xy'[j % 2]}'")
    return whens


def imported(whens):
    policy = save("policy.sql", "\n".join(["CASE", *whens, "ELSE 'z' END"]))
    return rulegen.load(policy, data=[row | {"y": "z"} for row in random_rows(50)], target="y")


def test_a_long_list_is_probed_beside_every_threshold_that_matters(monkeypatch):
    model = imported(random_whens(14))
    source = model.emit("python", layout="flat")
    start, end = source.index("def explain"), len(source)
    mutants = [
        module(f"{source[: match.start()]}{float(match[0]) + shift}{source[match.end() :]}")
        for match in re.compile(r"(?<=[<>=] )\d+\.5").finditer(source, start, end)
        for shift in (-0.01, 0.01)
    ]

    def caught():
        probes = answered_probes(model._rule_set)
        return [any(code.explain(row).id != rule.id for row, rule in probes) for code in mutants]

    thorough = caught()
    monkeypatch.setattr("rulegen.scoring.probes.MOST_AS_LIST", 1)
    assert sum(thorough) > 30
    assert caught() == thorough


@pytest.mark.parametrize("seed", range(3))
def test_diff_finds_each_row_that_a_new_order_changes(seed):
    whens = random_whens(10)
    old = imported(whens)._rule_set
    new = imported(random.Random(seed).sample(whens, 9))._rule_set
    regions, changed = compare_rules(old, new).regions, 0
    for row in random_rows(300):

        def passes(when, row=row):
            return all(test.passes(row[test.column]) for test in when)

        inside = [r for r in regions if passes(r.when) and not any(map(passes, r.unless))]
        assert len(inside) == (old.match(row).then != new.match(row).then)
        changed += len(inside)
    assert changed
