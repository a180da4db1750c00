import html
import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest

from rulegen.workbench.inspection.scales import stops
from rulegen.workbench.inspection.selection import gain_text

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
        [
            (cell.locator(".outcome").inner_text(), cell.locator(".rows").inner_text())
            for cell in row.locator("td").all()
        ]
        for row in page.locator(".branches tbody tr").all()
    ]


def open_column(page, served, loans, column):
    training, holdout = loans[:900], loans[900:]
    server = served(training, target="bad", holdout=holdout, max_rules=1)
    page.goto(server.address)
    page.click(f".ranked[data-open-column={column}]")
    page.wait_for_selector(".split-gain")
    return server.workspace, (training, holdout)


def root(test_client):
    return test_client.workspace.current.rule_set.body.nodes[0].id


def preview(test_client, column, **draft):
    return test_client.post(
        "/inspector/preview",
        json={"at": root(test_client), "column": column, **draft},
        headers={"Workbench-Version": test_client.workspace.version},
    )


def start_of(test_client, column, count):
    place = {"at": root(test_client), "column": column, "count": count}
    return test_client.get("/inspector/start", query_string=place)


def test_cuts_are_typed_dragged_and_applied(page, served, loans):
    workspace, sides = open_column(page, served, loans, "debt")
    page.get_by_label("Cut at").fill("1,5")
    page.settle()
    assert "is not a threshold" in page.inner_text(".draft-problem")
    assert page.is_disabled(".apply") and page.is_hidden(".cut-handle")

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
    page.get_by_text("in place of the 4 below").wait_for()
    assert workspace.current.edits == {"split": f"R1=debt:20,{high},missing"}


def test_categories_move_by_key_drag_and_selection(page, served, loans):
    _, sides = open_column(page, served, loans, "home")

    def assert_groups(*groups):
        page.settle()
        for shown, homes in zip(page.locator(".category-group").all(), groups, strict=True):
            assert set(shown.locator("bdi").all_inner_texts()) == set(homes)
            rows = [side[side.home.isin(homes)] for side in sides if homes]
            rates = [f"{(part.bad == 'yes').mean():.1%}" for part in rows]
            assert shown.locator(".group-figures .outcome").all_inner_texts() == rates

    page.click(".add-group")
    for name, key in (("rent", "1"), ("own", "2"), ("free", "2")):
        page.press(f".category[data-name={name}]", key)
    page.drag_and_drop(".category[data-name=free]", ".category-group:nth-child(3)")
    assert_groups(["rent"], ["own"], ["free"])

    page.click(".category[data-name=own]")
    page.click(".category[data-name=free]", modifiers=["Shift"])
    page.click("text=Move 2 to a new group")
    assert_groups(["rent"], [], [], ["own", "free"])
    page.click("text=best groups")
    assert_groups(["rent"], ["own", "free"])
    page.click("text=One branch each")
    page.settle()
    assert page.locator(".group-figures .chip").count() == 3


def test_a_tree_is_shaped_by_keys_alone(page, served, loans):
    server = served(loans, target="bad", max_rules=1)
    page.goto(server.address)
    page.settle()
    for key, edit in (("b", "split"), ("p", "merge"), ("g", "grow"), ("p", "merge")):
        page.keyboard.press(key)
        page.settle()
        assert list(server.workspace.current.edits) == [edit]
    for key in ("s", "Enter", "Control+Enter"):
        page.keyboard.press(key)
        page.settle()
    assert "=debt:" in server.workspace.current.edits["split"]
    assert page.evaluate("document.activeElement.role") == "treeitem"
    page.keyboard.press("Enter")
    page.wait_for_selector(".inspector [data-key=s]:focus")
    page.keyboard.press("Escape")
    page.wait_for_selector("[role=treeitem]:focus")


def test_equal_bins_hold_equal_rows(client, loans):
    frame = loans.assign(debt=np.random.default_rng(1).lognormal(5, 2, len(loans)))
    cuts = start_of(client(frame, target="bad", max_rules=1), "debt", 4).json["cuts"]
    counts = np.bincount(np.searchsorted(list(map(float, cuts)), frame.debt))
    assert counts == pytest.approx([300] * 4, abs=12) and max(map(len, cuts)) <= 4


def test_the_best_groups_beat_every_other_grouping(client):
    random = np.random.default_rng(2)
    codes = random.integers(0, 6, 600)
    frame = pd.DataFrame({"kind": np.array(list("abcdef"))[codes]})
    frame["price"] = random.normal(random.normal(size=6)[codes])

    def error(group_of):
        means = frame.price.groupby(frame.kind.map(group_of)).transform("mean")
        return ((frame.price - means) ** 2).sum()

    groups = start_of(client(frame, target="price", max_rules=1), "kind", 3).json["groups"]
    groupings = itertools.product(range(3), repeat=5)
    least = min(error(dict(zip("abcdef", (0, *grouping)))) for grouping in groupings)
    assert error({v: j for j, group in enumerate(groups) for v in group}) == pytest.approx(least)


def test_the_preview_says_what_it_would_remove(client, loans):
    test_client = client(loans, target="bad", max_rules=1)
    test_client.workspace.edit({"split": "R1=debt:30"})
    rule = test_client.workspace.current.rule_set.rules[0]
    test_client.workspace.edit({"note": f"{rule.id}=First line\nSecond line"})
    assert ">First line\nSecond line<" in test_client.get(f"/inspector?at={rule.id}").text
    reply = preview(test_client, "home", groups=[["rent"], ["own", "free"]]).json
    assert reply["action"] == "Apply, replacing 2 rules"
    assert f"{rule.id} (with a note)" in " ".join(reply["notes"])


def test_an_adjusted_split_replaces_no_rule(client, loans):
    test_client = client(loans, target="bad", max_rules=1)
    test_client.workspace.edit({"split": "R1=debt:30"})
    rule = test_client.workspace.current.rule_set.rules[0]
    test_client.workspace.edit({"split": f"{rule.id}=home:rent"})
    reply = preview(test_client, "debt", cuts=["31"]).json
    assert reply["action"] == "Apply split" and ">2 rules<" in reply["branches"]


def test_the_gain_of_a_draft_is_that_of_the_ranking(client, loans):
    test_client = client(loans, target="bad", holdout="25%", max_rules=1)
    [ranked] = (each for each in test_client.workspace.gains("R1") if each["column"] == "insured")
    scores = preview(test_client, "insured", groups=[[True], [False]]).json["scores"]
    expected = [gain_text(ranked[key]) for key in ("gain", "holdout_gain")]
    assert re.findall("split-gain.*?<b>(.*?)</b>", scores) == expected
    assert [gain_text(gain) for gain in (-0.05, 0.05, None)] == ["−5.0%", "5.0%", "–"]


def test_cuts_may_have_thousands_and_bad_drafts_are_refused(client, loans):
    test_client = client(loans.assign(debt=100 * loans.debt), target="bad", max_rules=1)
    assert preview(test_client, "debt", cuts=["1,500", "350"]).json["split"] == "R1=debt:350,1500"
    for reply in (
        preview(test_client, "debt", cuts=["0,500"]),
        preview(test_client, "debt"),
        preview(test_client, None),
        preview(test_client, "home", groups=[1, 2]),
        start_of(test_client, "debt", "many"),
    ):
        assert 400 <= reply.status_code < 500 and reply.json["error"]


def test_one_noisy_dot_does_not_set_the_scale(client):
    frame = pd.DataFrame({"x": np.arange(3000.0) % 30, "y": np.random.default_rng(3).random(3000)})
    holdout = pd.DataFrame({"x": [3.0], "y": [900.0]})
    test_client = client(frame, target="y", holdout=holdout, max_rules=1)
    text = test_client.get("/inspector/column?at=R1&column=x").text
    assert max(map(float, re.findall(r'text-anchor="end">([\d.]+)<', text))) < 4
    assert text.count('class="beyond holdout"') == 1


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
    for text in [*texts, reply["branches"], reply["scores"], *reply["groups"]]:
        assert "<script" not in text and "<b>odd" not in text
    assert all("&lt;script&gt;" in text for text in texts)
    for value, text in zip(values, reply["groups"], strict=True):
        assert f">{(loans[place['column']] == value).sum()}<" in text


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
        reply = preview(test_client, column, **draft).json
        assert reply["branches"].count('scope="row"') + len(reply["groups"]) == 2
        start = start_of(test_client, column, 2).json
        assert "split" in preview(test_client, column, **start).json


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
    sample = test_client.get("/inspector/sample", query_string={"at": rule.id}).text
    assert re.findall("<th .*?>(.*?)</th>", sample)[:3] == ["bad", "debt", "home"]
    assert "Drop rule" in text and "Split by" not in text


def test_stops_are_round_and_leave_rows_on_both_sides():
    def texts(*arguments):
        return [stop["text"] for stop in stops(*arguments)]

    assert texts([0.0, 2.0, 4.0], 1.0, 4.0) == ["1", "2", "3"]
    assert texts([n / 10 for n in range(41)], 0.0, 3.95)[:4] == ["0", "0.02", "0.04", "0.06"]
    assert texts(["2024-01-01", "2024-01-03"], "2024-01-02", "2024-01-03") == ["2024-01-02"]


def test_a_new_cut_falls_among_the_rows_that_have_an_outcome(page, served):
    rows = [{"x": x % 100, "y": "AB"[x % 100 > 95] if x % 100 > 80 else None} for x in range(2000)]
    page.goto(served(rows).address)
    page.click(".ranked[data-open-column=x]")
    page.click(".add-cut")
    added, best = (float(field.input_value()) for field in page.get_by_label("Cut at").all())
    assert 85 <= added <= 91 < best
    assert "x ≤ 8" in page.locator(".slot title").first.text_content()  # thin bins are joined
