import html
import json
import re

import numpy as np
import pandas as pd
import pytest

from rulegen.workbench.inspection.scales import stops

ODD_VALUES = ['<script>alert("x")</script>', "a,b|c", "missing", "it's"]


@pytest.fixture(scope="module")
def loans():
    random, rows = np.random.default_rng(0), 1200
    frame = pd.DataFrame(
        {
            "debt": random.integers(0, 60, rows).astype(float),
            "home": random.choice(["own", "rent", "free"], rows),
            "<b>odd</b>": random.choice(ODD_VALUES, rows),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "insured": random.random(rows) < 0.5,
        }
    )
    risk = 0.1 + 0.5 * (frame.debt > 30) + 0.25 * (frame.home == "rent")
    frame["bad"] = np.where(random.random(rows) < risk, "yes", "no")
    frame["debt"] = frame.debt.mask(random.random(rows) < 0.1)
    return frame


def figures(rows):
    return f"{(rows.bad == 'yes').mean():.1%} yes", f"{len(rows):,} rows"


def shown_branches(page):
    page.settle()
    return [
        [tuple(cell.inner_text().split("\n")) for cell in row.locator("td").all()]
        for row in page.locator(".branches tbody tr").all()
    ]


def open_column(page, served, loans, column):
    training, holdout = loans[:900], loans[900:]
    server = served(training, target="bad", holdout=holdout, max_rules=1)
    page.goto(server.address)
    page.click(f".ranked[data-open-column={column}]")
    page.wait_for_selector(".branches tr")
    return server.workspace, (training, holdout)


def root(test_client):
    return test_client.workspace.current.rule_set.body.nodes[0].id


def preview(test_client, column, **draft):
    return test_client.post(
        "/inspector/preview",
        json={"at": root(test_client), "column": column, **draft},
        headers={"Workbench-Version": test_client.workspace.version},
    )


def test_cuts_are_typed_dragged_and_applied(page, served, loans):
    workspace, sides = open_column(page, served, loans, "debt")
    page.get_by_label("Cut at").fill("1,5")
    page.settle()
    assert "cannot be a cut" in page.inner_text(".draft-problem")
    assert page.is_disabled(".apply")

    page.get_by_label("Cut at").fill("19")
    page.get_by_role("slider").press("ArrowRight")
    page.check(".blanks-apart")
    track = page.locator(".cut-track").bounding_box()
    page.mouse.move(track["x"] + 0.6 * track["width"], track["y"] + 60)
    page.mouse.down()
    page.mouse.move(track["x"] + 0.8 * track["width"], track["y"] + 60, steps=5)
    page.mouse.up()
    low, high = (int(field.input_value()) for field in page.get_by_label("Cut at").all())
    assert low == 20 and 44 <= high <= 50
    queries = ["debt <= 20", f"20 < debt <= {high}", f"debt > {high}", "debt != debt"]
    expected = [[figures(side.query(query)) for side in sides] for query in queries]
    assert shown_branches(page) == expected
    assert workspace.position == 0

    page.set_viewport_size({"width": 1024, "height": 700})
    button = page.locator(".apply").bounding_box()
    assert button["y"] + button["height"] <= 700
    page.click(".apply")
    page.get_by_role("button", name="Prune 4 rules").wait_for()
    assert workspace.current.edits == {"split": f"R1=debt:20,{high},missing"}


def test_categories_move_by_key_drag_and_click(page, served, loans):
    _, sides = open_column(page, served, loans, "home")
    page.click(".add-group")
    for name, key in (("rent", "1"), ("own", "2"), ("free", "2")):
        page.press(f".category[data-name={name}]", key)
    page.drag_and_drop(".category[data-name=free]", ".category-group:nth-child(3)")
    expected = [
        [figures(side[side.home == home]) for side in sides] for home in loans.home.unique()
    ]
    assert sorted(shown_branches(page)) == sorted(expected)

    page.click(".category[data-name=free]")
    assert [figures(side[side.home != "own"]) for side in sides] in shown_branches(page)


def test_a_rule_is_named_and_its_rows_are_shown(page, served, loans):
    server = served(loans, target="bad", max_rules=1)
    page.goto(server.address)
    page.fill("#inspector-name", "Everyone")
    with page.expect_response("**/edit"):
        page.press("#inspector-name", "Tab")
    page.settle()
    assert server.workspace.current.rule_set.rules[0].name == "Everyone"
    page.click(".open-sample")
    assert "50 of 1,200 training rows" in page.inner_text(".row-sample[open]")


def test_users_text_stays_text_and_odd_categories_can_be_split(client, loans):
    test_client = client(loans, target="bad", max_rules=1)
    test_client.workspace.edit({"name": f"R1={ODD_VALUES[0]}"})
    place = {"at": "R1", "column": "<b>odd</b>"}
    paths = ("/inspector", "/inspector/sample", "/inspector/column")
    texts = [test_client.get(path, query_string=place).text for path in paths]
    values = [json.loads(html.unescape(v)) for v in re.findall('data-value="(.*?)"', texts[-1])]
    assert sorted(values) == sorted(ODD_VALUES)
    reply = preview(test_client, place["column"], groups=[[value] for value in values]).json
    for text in [*texts, reply["branches"]]:
        assert "&lt;script&gt;" in text and "<script" not in text and "<b>odd" not in text
    for count in loans[place["column"]].value_counts():
        assert f">{count} rows<" in reply["branches"]


@pytest.mark.parametrize(
    "options",
    [
        {"target": "bad", "positive": "yes", "holdout": "25%"},
        {"target": "home", "holdout": "25%"},
        {"target": "debt"},
    ],
)
def test_each_kind_of_column_is_drawn_and_previewed_for_each_outcome(client, loans, options):
    test_client = client(loans, max_rules=2, **options)
    at = root(test_client)
    overview = test_client.get("/inspector", query_string={"at": at}).text
    assert ("Holdout" in overview) == ("holdout" in options)
    drafts = {"joined": {"cuts": ["2021-03-31"]}, "insured": {"groups": [[True], [False]]}}
    for column, draft in drafts.items():
        editor = test_client.get("/inspector/column", query_string={"at": at, "column": column})
        assert ("<svg" in editor.text) == ("cuts" in draft) and "Apply split" in editor.text
        assert preview(test_client, column, **draft).json["branches"].count('scope="row"') == 2


def test_a_category_without_outcomes_starts_in_a_group_with_others(client, loans):
    loans = loans.assign(bad=loans.bad.mask(loans.home == "free"))
    test_client = client(loans, target="bad", positive="yes", max_rules=1)
    text = test_client.get("/inspector/column", query_string={"at": "R1", "column": "home"}).text
    groups = [re.findall('data-name="(.*?)"', part) for part in text.split('"category-group"')]
    groups = [group for group in groups if group]
    assert sorted(map(len, groups)) == [1, 2]
    assert "unknown" in text and "split" in preview(test_client, "home", groups=groups).json


def test_an_added_rule_shows_its_rows_and_can_be_dropped(client, loans):
    test_client = client(loans, target="bad", max_rules=1)
    test_client.workspace.edit({"add": "debt > 30 -> yes"})
    rule = test_client.workspace.current.rule_set.rules[0]
    text = test_client.get("/inspector", query_string={"at": rule.id}).text
    assert all(figure in re.sub("</?b>", "", text) for figure in figures(loans[loans.debt > 30]))
    assert "Drop rule" in text and "Split by" not in text


def test_stops_are_round_and_leave_rows_on_both_sides():
    def texts(*arguments):
        return [stop["text"] for stop in stops(*arguments)]

    assert texts([0.0, 2.0, 4.0], 1.0, 4.0) == ["1", "2", "3"]
    assert texts([n / 10 for n in range(41)], 0.0, 3.95)[:4] == ["0", "0.02", "0.04", "0.06"]
    assert texts(["2024-01-01", "2024-01-03"], "2024-01-02", "2024-01-03") == ["2024-01-02"]
