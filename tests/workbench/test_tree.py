"""The workbench's tree: what its cards say, and moving about in it."""

import random
import re

import pytest
from pages import each
from tables import chain

pytestmark = pytest.mark.xdist_group("browser")


def applicants():
    """The last 200 are held out. There, owners are no longer safe, and some homes are new."""
    pick, rows = random.Random(0), []
    for number in range(800):
        is_late = number >= 600
        home = "boat" if is_late and number % 20 == 0 else pick.choice(["own", "rent"])
        debt = pick.randrange(100)
        risk = (0.6 if is_late else 0.03) if home == "own" else 0.95 if debt > 50 else 0.1
        rows.append({"home": home, "debt": debt, "bad": "yes" if pick.random() < risk else "no"})
    return rows


ROWS = applicants()
TRAINING, HOLDOUT = ROWS[:600], ROWS[600:]


def opened(page, server):
    page.goto(server.address)
    page.settle()
    return page


def edit(page, **edits):
    assert page.evaluate("async (edits) => (await import('./static/app.js')).edit(edits)", edits)
    page.settle()


def by_hand(served):
    """Serve a tree with one split, into owners and renters."""
    server = served(TRAINING, holdout=HOLDOUT, positive="yes", max_rules=1)
    server.workspace.edit({"split": "R1=home:own|rent"})
    return server


def card(page, label):
    return page.locator(".tree-card").filter(has=page.locator(".what", has_text=label))


def shown(page):
    return each(page, ".tree-card:not([hidden]) .what", "e.textContent")


def is_in_view(page, locator):
    box, window = locator.bounding_box(), page.locator(".tree-window").bounding_box()
    return all(
        window[start] <= box[start] and box[start] + box[size] <= window[start] + window[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


def recount(rows, passes):
    outcomes = [row["bad"] == "yes" for row in rows if passes(row)]
    return f"{len(outcomes)} rows {sum(outcomes) / len(outcomes):.1%} yes"


def test_cards_agree_with_a_recount_and_carry_their_marks(page, served):
    opened(page, by_hand(served))
    edit(page, split=card(page, "home = rent").get_attribute("data-id") + "=debt:50")
    edit(page, add="debt <= 2 -> no")
    others = {
        "All other rows": lambda row: True,
        "home = own": lambda row: row["home"] == "own",
        "debt > 50": lambda row: row["home"] == "rent" and row["debt"] > 50,
    }
    for label, passes in others.items():
        assert card(page, label).locator(".tree-side").all_text_contents() == [
            f"{name} {recount([row for row in rows if row['debt'] > 2], passes)}"
            for name, rows in (("Training", TRAINING), ("Holdout", HOLDOUT))
        ]
    assert card(page, "home = own").locator(".mark").all_text_contents() == ["decayed"]
    assert "chose this split" in card(page, "home = rent").locator(".edited").get_attribute("title")
    boats = sum(row["home"] == "boat" and row["debt"] > 2 for row in HOLDOUT)
    assert f"No branch fits {boats} holdout rows" in card(page, "All other rows").inner_text()

    root = card(page, "All other rows")
    assert not root.locator(".decayed").is_visible()
    root.locator(".tree-fold").click()
    assert root.locator(".decayed").inner_text() == "1 decayed"
    assert root.locator(".decayed").is_visible()

    added = card(page, "Tried first")
    assert added.bounding_box()["y"] < card(page, "All other rows").bounding_box()["y"]
    added.click()
    assert each(page, ".on-path .what") == ["Tried first: debt ≤ 2"]


def test_keys_select_fold_and_search(page, served):
    opened(page, by_hand(served))
    edit(page, split=card(page, "home = rent").get_attribute("data-id") + "=debt:50")
    card(page, "All rows").click()

    def after(*keys):
        for key in keys:
            page.keyboard.press(key)
        return each(page, "[role=treeitem][aria-selected=true][tabindex='0']:focus .what")

    assert after("ArrowRight") == ["home = own"]
    assert after("ArrowDown", "ArrowRight") == ["debt ≤ 50"]
    assert each(page, ".on-path .what") == ["All rows", "home = rent", "debt ≤ 50"]
    assert after("ArrowLeft", "ArrowLeft") == ["home = rent"]
    assert "debt ≤ 50" not in shown(page)
    assert card(page, "home = rent").get_attribute("aria-expanded") == "false"
    page.keyboard.type("debt")
    assert page.inner_text("#tree-matches") == "2 found"
    assert after("Enter", "Escape") == ["debt ≤ 50"]


def test_the_view_folds_and_selection_outlive_an_edit_and_a_reload(page, served):
    opened(page, by_hand(served))
    edit(page, split=card(page, "home = rent").get_attribute("data-id") + "=debt:50")
    owners = card(page, "home = own")
    card(page, "home = rent").locator(".tree-fold").click()
    owners.click()

    start = owners.bounding_box()
    page.mouse.move(start["x"] + 100, start["y"] + 50)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_selector(".tree-stage:not([style*='scale(1)'])", state="attached")
    page.mouse.down()
    page.mouse.move(start["x"] + 130, start["y"] + 90, steps=3)
    page.mouse.up()
    moved = owners.bounding_box()
    growth = moved["width"] / start["width"]
    assert growth > 1.2
    assert moved["x"] + 100 * growth == pytest.approx(start["x"] + 130, abs=2)
    assert moved["y"] + 50 * growth == pytest.approx(start["y"] + 90, abs=2)

    def state():
        view = page.get_attribute(".tree-stage", "style")
        return view, shown(page), each(page, ".tree-card[aria-selected=true] .what")

    before = state()
    edit(page, name=owners.get_attribute("data-id") + "=Owners")
    assert state() == before
    page.reload()
    page.settle()
    assert state() == before

    page.mouse.wheel(5000, 5000)
    edit(page, split=owners.get_attribute("data-id") + "=debt:20")
    assert is_in_view(page, card(page, "debt ≤ 20")) and is_in_view(page, card(page, "debt > 20"))


def test_two_fingers_pinch_about_their_middle(page, served):
    opened(page, by_hand(served))
    start = card(page, "home = own").bounding_box()
    session = page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 40), ("touchMove", 50), ("touchMove", 60)):
        points = [
            {"id": j, "x": start["x"] + side * spread, "y": start["y"]}
            for j, side in enumerate((-1, 1))
        ]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    end = card(page, "home = own").bounding_box()
    assert end["width"] / start["width"] == pytest.approx(1.5, abs=0.01)
    assert (end["x"], end["y"]) == pytest.approx((start["x"], start["y"]), abs=2)


def test_one_leaf_invites_a_split(page, served):
    opened(page, served(TRAINING, max_rules=1))
    page.click("#tree-grow")
    page.wait_for_selector(".tree-card[aria-level='2']")
    assert not page.is_visible(".tree-invitation")


def test_a_very_deep_tree_unfolds_and_fits(page, served):
    opened(page, served(chain(150), algorithm="id3"))
    page.click("#tree-unfold-all")
    assert len(shown(page)) == 301
    page.click("#tree-fit")
    first, last = page.locator(".tree-card").first, page.locator(".tree-card").last
    assert is_in_view(page, first) and is_in_view(page, last)
    first.press("End")
    assert is_in_view(page, last) and last.bounding_box()["width"] > 100
    page.click("#tree-fold-all")
    assert len(shown(page)) == 3


def test_users_text_stays_text(client):
    name, value = '<script>"a"', "<b>'x'</b>"
    rows = [{name: kind, "y": f"<i>{kind}"} for kind in (value, "plain")] * 20
    html = client(rows).get("/tree").text
    assert "&lt;script&gt;" in html and "&lt;b&gt;" in html
    assert not re.search("<script|<b>|<i>", html)


@pytest.mark.parametrize(
    ("options", "caption"),
    [
        ({"target": "bad"}, "% no"),
        ({"target": "bad", "weight": "debt"}, "% no"),
        ({"target": "debt"}, "mean "),
    ],
)
@pytest.mark.parametrize("holdout", [None, "25%"])
def test_each_outcome_is_drawn_with_or_without_a_holdout(client, options, caption, holdout):
    html = client(TRAINING, holdout=holdout, **options).get("/tree").text
    cards = html.count('role="treeitem"')
    assert cards and caption in html and html.count(">Training<") == cards
    assert html.count(">Holdout<") == (cards if holdout else 0)


def test_both_sides_name_the_same_class(client):
    training = [{"x": 1, "y": label} for label in "AAB"] * 10
    holdout = [{"x": 1, "y": label} for label in "ABBC"]
    html = client(training, holdout=holdout).get("/tree").text
    assert re.findall(r"[\d.]+% [ABC]", html) == ["66.7% A", "25.0% A"]


def test_a_list_has_no_tree(client):
    assert client(TRAINING, simplify=True).get("/tree").text == ""
