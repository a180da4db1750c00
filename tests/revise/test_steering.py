"""A person steers a tree, and adds rules on other columns and with other answers."""

import json
import re

import pytest
from helpers import cli, refused
from tables import customers_file

import rulegen


@pytest.fixture
def stump():
    model = rulegen.learn(customers_file(), split_first="plan", max_rules=2, positive="left")
    model.save("rules.json")
    return model


def test_the_best_candidate_is_the_split_that_its_column_gets(stump):
    found = json.loads(cli("gains", "rules.json", "customers.csv", "--at", "R1", "--json").out)
    best, *others = found["candidates"]
    assert others and all(best["gain"] >= own["gain"] for own in others) and best["beyond_chance"]
    new = stump.edit("customers.csv", split=f"R1={best['column']}")
    assert [rule.rows for rule in new.rules[:2]] == [own["rows"] for own in best["branches"]]
    assert new.rules[2] == stump.rules[1]
    assert (
        best["branches"][0]["when"] in cli("gains", "rules.json", "customers.csv", "--at", "R1").out
    )


def test_a_split_and_a_merge_outlast_a_refresh(stump):
    split = stump.edit("customers.csv", split="R1=charges:77")
    assert sum(rule.rows for rule in split.rules[:2]) == stump.rules[0].rows  # blanks too
    split.save("rules.json")
    later = customers_file("later.csv", seed=1, noise=0.3, rows=1500)
    assert "77" in str(rulegen.load("rules.json").refresh(later))
    grown = rulegen.learn("customers.csv", split_first="plan")
    merged = grown.edit(merge=",".join(rule.id for rule in grown.rules[:2]))
    assert len(merged.rules) < len(grown.rules)
    [own] = {r.when for r in merged.rules} - {r.when for r in grown.rules}
    assert own in [rule.when for rule in merged.refresh(later).rules]


def test_growing_passes_the_limit_on_size(stump):
    grown = stump.edit("customers.csv", grow=["R1", "R2"])
    assert len(grown.rules) > 4 and not {"R1", "R2"} & {rule.id for rule in grown.rules}
    assert grown.verify().passed


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("--grow R1", "Add --data"),
        ("--merge R1", "two rules or more"),
        ("--merge R1,R2", "undo --split-first"),
        ("--drop R1", "--merge or --answer"),
        ("--split R1=calls:99 --data customers.csv", "on one side"),
        ("--split R1=cals --data customers.csv", "Closest match: 'calls'"),
        ("--answer R1=stayde", "Closest match: 'stayed'"),
    ],
)
def test_what_cannot_be_done_is_refused(stump, edit, message):
    assert message in refused("edit", "rules.json", *edit.split())


def test_an_added_rule_may_use_another_column_and_give_an_action():
    model = rulegen.learn(data := customers_file(), only="plan", positive="left")
    new = model.edit(data, add="calls > 4 -> review")
    new.save("rules.json")
    assert rulegen.load("rules.json").rules[0] == new.rules[0]
    assert (new.rules[0].then, new.rules[0].accuracy) == ("review", None)
    flagged = sum(answer != "stayed" for answer in new.predict(data))
    assert new.evaluate(data).figures["alerts"] == flagged
    with pytest.raises(rulegen.RulegenError, match="Closest match: 'review'"):
        new.edit(add="calls < 1 -> reveiw")
    assert new.edit(drop=new.rules[0].id).fingerprint == model.fingerprint


@pytest.mark.parametrize("way", [[], ["--positive", "left"], ["--target", "charges"]])
def test_sizes_are_scored_as_max_rules_would_be(way):
    data = customers_file()
    cli("evaluate", data, *way, "--sizes", "-o", "r.json", "-o", "r.html", "-o", "r.txt")
    with open("r.json", encoding="utf-8") as file:
        report = json.load(file)
    sizes, measure = report["sizes"], report["sizes_measure"]
    alone = json.loads(cli("evaluate", data, *way, "--max-rules", "2", "--json").out)
    assert sizes[0]["score"] == pytest.approx(alone[measure], abs=0.02)
    best = max(sizes, key=lambda own: own["score"])
    close = [own for own in sizes if own["score"] >= best["score"] - best["standard_error"]]
    assert report["suggested_size"] == close[0]["max_rules"]
    with open("r.html", encoding="utf-8") as file:
        assert len(re.search('points="(.*?)"', file.read())[1].split()) == len(sizes)
    assert "--simplify" in refused("evaluate", data, "--sizes", "--simplify")


@pytest.mark.parametrize("like", ["low", "high"])
def test_blanks_join_the_side_of_a_manual_split_that_they_are_like(like):
    rows = [{"x": x, "y": "low" if x <= 50 else "high"} for x in range(100)]
    rows += [{"x": None, "y": like}] * 20
    stump = rulegen.learn(rows, max_depth=0)
    assert stump.edit(rows, split="R1=x:50").predict([{"x": None}]) == [like]


def test_inner_nodes_keep_their_ids_and_none_is_given_out_twice(stump):
    def ids(model):
        model.save("saved.json")
        return [node["id"] for node in json.loads(rulegen.load("saved.json").emit("json"))["tree"]]

    assert ids(stump) == ["N1", "R1", "R2"]
    split = stump.edit("customers.csv", split="R1=charges:77")
    assert ids(split)[:2] == ["N1", "N2"]
    split.edit(merge=",".join(ids(split)[2:4])).save("merged.json")
    assert ids(rulegen.load("merged.json").edit("customers.csv", split="R2=charges:77"))[2] == "N3"


@pytest.mark.parametrize("other", [{"split": "R1=charges:77"}, {"merge": "R1,R2"}])
def test_an_answer_for_a_rule_that_the_same_edit_removes_is_refused(other):
    model = rulegen.learn(customers_file(), max_rules=2, positive="left")
    with pytest.raises(rulegen.RulegenError, match="the same edit removes R1"):
        model.edit("customers.csv", answer="R1=left", **other)
