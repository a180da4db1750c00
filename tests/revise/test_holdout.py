"""Which rows are held out, and when they may be called unseen."""

import json
import random

import pandas as pd
import pytest

import rulegen
from rulegen.errors import holding_notes
from rulegen.workbench.workspace import Workspace

BAD = {"target": "bad", "positive": "yes", "no_estimate": True}
QUARTER = BAD | {"holdout": "25%"}
CAUTION = "The rules may have seen these rows."


def loans(rows=400):
    draw = random.Random(0)
    table = pd.DataFrame({"debt": [draw.randrange(60) for _ in range(rows)]})
    table["grade"] = [draw.choice([2, 5, 10]) for _ in range(rows)]
    table["income"] = [round(draw.uniform(10, 90), 2) for _ in range(rows)]
    table["bad"] = ["yes" if draw.random() < 0.1 + 0.6 * (d > 35) else "no" for d in table.debt]
    return table


def held_incomes(data, **options):
    holdout = Workspace(data, None, QUARTER | options).tables.holdout
    return sorted(map(float, holdout.cells["income"].to_pylist()))


def record(model):
    return json.loads(model.emit("json")).get("holdout")


@pytest.mark.parametrize(
    "options",
    [
        {"ignore": ["grade"]},
        {"only": ["debt"]},
        {"nominal": ["grade"]},
        {"numeric": ["grade"]},
        {"derive": ["debt / income"]},
        {"max_rules": 2, "min_leaf": 50},
        {"algorithm": "cart"},
        {"positive": None},
        {"budget": "10%", "value": "income", "ignore": ["income"]},
        {"bands": "decline 20%, approve"},
    ],
)
def test_the_rows_do_not_depend_on_the_inputs_or_the_model(options):
    table = loans()
    assert held_incomes(table, **options) == held_incomes(table)
    assert record(rulegen.learn(table, **QUARTER | options)) == record(
        rulegen.learn(table, **QUARTER)
    )


def test_the_rows_do_not_depend_on_order_or_format():
    table = loans()
    table.iloc[::-1, [2, 0, 3, 1]].to_csv("t.csv", index=False)
    table.astype({"grade": str}).astype({"grade": "category"}).to_parquet("t.parquet")
    sources = (table, "t.csv", "t.parquet")
    assert len({tuple(held_incomes(source, ignore=["grade"])) for source in sources}) == 1
    assert len({record(rulegen.learn(source, **QUARTER))["digest"] for source in sources}) == 1


def test_a_group_stays_whole_though_its_column_is_ignored():
    orders = loans(100).assign(order_id=[f"o{number}" for number in range(100)])
    table = pd.concat([orders] * 4)
    held = held_incomes(table, ignore=["order_id"])
    assert held == held_incomes(table)
    assert len(held) == 4 * len(set(held))


def test_a_column_that_cannot_be_read_may_be_ignored_or_named_a_category():
    table = loans().assign(code=[f"{1 + n % 12:02}/{1 + n % 7:02}/2024" for n in range(400)])
    table.loc[7:8, "code"] = ["25/03/2024", "03/25/2024"]
    table.to_csv("t.csv", index=False)
    with pytest.raises(rulegen.RulegenError, match="code"):
        rulegen.learn("t.csv", **QUARTER)
    assert held_incomes("t.csv", ignore=["code"]) == held_incomes("t.csv", nominal=["code"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"holdout": "10%"}, "share"),
        ({"time": "income"}, "time column"),
        ({"group": "debt"}, "group column"),
        ({"target": "grade", "positive": None}, "target"),
        ({"ignore": ["debt"]}, None),
    ],
)
def test_a_step_says_when_it_holds_out_other_rows(options, cause):
    workspace = Workspace(loans(), None, QUARTER)
    workspace.push(workspace.learned(QUARTER | options))
    notes = [note for note in workspace.current.notes if "now has other rows" in note]
    assert [f"because the {cause} changed" in note for note in notes] == ([True] if cause else [])


def test_saved_rules_reopen_with_their_share_and_no_caution():
    table = loans()
    bench = rulegen.Workbench(table, holdout=0.07, **BAD)
    bench.edit(split="N1=debt:20,40")
    bench.model.save("rules.json")
    reopened = rulegen.Workbench(table, rulegen.load("rules.json")).model
    assert record(reopened)["share"] == 0.07
    assert "of 28 unseen rows" in str(reopened) and "they never saw" in reopened.emit("html")


@pytest.mark.parametrize("history", ["all rows", "another share", "edited", "started from"])
def test_rows_that_the_rules_may_have_seen_are_never_called_unseen(history):
    table = loans()
    share = {"another share": "10%", "edited": "25%"}.get(history)
    model = rulegen.learn(table, holdout=share, simplify=history == "started from", **BAD)
    if history == "edited":
        assert record(model.edit(table, name=f"{model.rules[0].id}=Low")) == record(model)
        model = model.edit(table, split="N1=debt:20,40")
    if history == "started from":
        model = rulegen.learn(table, start_from=model, budget="60%", **QUARTER)
    with holding_notes():
        recounted = model.recount(table, holdout="25%")
        opened = rulegen.Workbench(table, recounted, holdout="25%").model
    for model in (recounted, opened):
        listing = " ".join(str(model).split())
        assert "set-aside rows" in listing and CAUTION in listing
        for to in ("text", "markdown", "html"):
            text = model.emit(to).lower()
            assert "unseen" not in text and "they never saw" not in text


def test_labels_that_look_like_numbers_reopen_with_their_holdout():
    table = loans().assign(bad=[str(1.5 * (number % 25)) for number in range(400)])
    model = rulegen.learn(table, "bad", holdout="25%", max_rules=2, no_estimate=True)
    recounted = model.recount(table, holdout="25%")
    assert [rule.rows for rule in recounted.rules] == [rule.rows for rule in model.rules]
    assert "100 unseen rows" in " ".join(str(recounted).split())


def test_an_imported_policy_has_seen_no_rows():
    with open("policy.sql", "w") as file:
        file.write("CASE WHEN debt > 35 THEN 'yes' ELSE 'no' END")
    table = loans()
    model = rulegen.load("policy.sql", table, target="bad", holdout="25%")
    assert "100 unseen rows" in str(model.edit(table, add="income < 20 -> yes", holdout="25%"))


def test_a_later_change_to_a_frame_does_not_reach_the_workbench():
    table, later = loans(), loans(200)
    workspace = Workspace(table, None, BAD | {"holdout": later})
    first = workspace.current
    table.loc[:, "debt"] = 0
    later.loc[:, "debt"] = 0
    again = workspace.learned(first.options)
    assert (again.rule_set, again.on_holdout) == (first.rule_set, first.on_holdout)
