"""Each change records its reason, the rule file saves it, and the page repeats it."""

import re
from html import unescape
from pathlib import Path

import pytest
from helpers import cli
from tables import as_file, payments

import rulegen

ROWS = payments(1500)


def reopened(model):
    model.save("new.json")
    return rulegen.load("new.json")


def words(html):
    return " ".join(unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]+>", " ", html)).split())


def page(old, new):
    return words(old.diff(reopened(new)).html())


def steps(label):
    return [{"a": a, "x": x, "y": label(a, x)} for a in "pq" for x in range(40)] * 3


STEPS = steps(lambda a, x: "A" if a == "p" else "B" if x < 20 else "C")


def test_a_refresh_that_the_budget_forced_says_so():
    old = rulegen.learn(ROWS, positive="yes", budget="6%", no_estimate=True)
    flagged = [row for row, then in zip(ROWS, old.predict(ROWS)) if then == "yes"]
    text = page(old, old.refresh(ROWS + flagged[:25]))
    assert re.search(r"Forced by With the old rules: \d+ alerts .* over the budget of 6%", text)
    assert "to keep the budget" in text
    assert "Other rules do better" not in text and "None was stated" not in text


def test_a_price_tree_has_no_limits_to_keep():
    old = rulegen.learn(
        steps(lambda a, x: 10 * (a == "p") + 50 * (x > 20) + x % 3), "y", outcome="quantity"
    )
    new = old.refresh(steps(lambda a, x: 100 + 10 * (a == "p") + 50 * (x > 20) + x % 3))
    step = reopened(new)._rule_set.history.changes
    assert step.reasons == {rule.id: "refuted" for rule in new.rules + new.fallbacks}
    assert "to keep" not in page(old, new)


def test_a_split_and_a_merge_name_the_rules_that_replace_others():
    old = rulegen.learn(STEPS)
    split = old.edit(STEPS, split="R1=x:9")
    assert "R1 is split into R4, R5." in split.changes
    text = page(old, split)
    assert "2 added, 1 split" in text and "It takes the place of R1." in text
    assert "R4, R5 are merged into R7." in page(split, split.edit(merge="R4,R5"))


def test_an_added_rule_is_said_to_be_tried_first():
    old = rulegen.learn(STEPS)
    new = old.edit(add="x < 3 -> C")
    assert "tried first" in new.changes and "It is tried first" in page(old, new)


def test_the_page_of_an_edit_counts_every_group():
    rows = as_file("rows.csv", ROWS)
    cli("compile", rows, "--positive", "yes", "--simplify", "-o", "old.json")
    added = "amount > 20 -> yes"
    report = cli("edit", "old.json", "--add", added, "--data", rows, "-o", "c.html").out
    groups = Path("c.html").read_text(encoding="utf-8").partition('id="regions"')[2]
    sizes = [
        int(n.replace(",", "")) for n in re.findall(r'<td class="number"[^>]*>([^<]+)', groups)
    ]
    assert sizes == sorted(sizes, reverse=True)
    assert f"The answer changes for {sum(sizes):,} of" in report


@pytest.mark.parametrize("recounted", [False, True])
def test_a_leaf_that_a_split_made_is_judged_too(recounted):
    split = rulegen.learn(STEPS).edit(STEPS, split="R1=x:9")
    later = [row | {"y": "B"} if row["a"] == "p" and row["x"] <= 9 else row for row in STEPS]
    new = reopened(split.recount(later) if recounted else split).refresh(later)
    assert new.predict(later) == [row["y"] for row in later]
    assert re.search(r"R4 +changed +A -> B", new.changes)
