"""The workbench's tree: what its cards say, and moving about in it."""

import random
import re
from itertools import pairwise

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
    return f"{sum(outcomes) / len(outcomes):.1%} {len(outcomes)} rows"


@pytest.mark.smoke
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
            recount([row for row in rows if row["debt"] > 2], passes)
            for rows in (TRAINING, HOLDOUT)
        ]
    assert card(page, "home = own").locator(".mark").all_text_contents() == ["does not hold"]
    assert "chose this split" in card(page, "home = rent").locator(".edited").get_attribute("title")
    boats = sum(row["home"] == "boat" and row["debt"] > 2 for row in HOLDOUT)
    assert f"No branch fits {boats} holdout rows" in card(page, "All other rows").inner_text()

    root = card(page, "All other rows")
    assert not root.locator(".decayed").is_visible()
    root.locator(".tree-fold").click()
    assert root.locator(".decayed").inner_text() == "does not hold ×1"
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
    page.keyboard.type("/debt")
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


@pytest.mark.parametrize("path", ["/tree", "/tree/table"])
def test_users_text_stays_text(client, path):
    name, value = '<script>"a"', "<b>'x'</b>"
    rows = [{name: kind, "y": f"<i>{kind}"} for kind in (value, "plain")] * 20
    html = client(rows).get(path).text
    assert "&lt;script&gt;" in html and "&lt;b&gt;" in html
    assert not re.search("<script|<b>(?![\\d.]+%</b>)|<i>", html)


@pytest.mark.parametrize(
    ("options", "caption"),
    [
        ({"target": "bad"}, "Rate of bad = yes"),
        ({"target": "bad", "weight": "debt"}, "Rate of bad = yes"),
        ({"target": "debt"}, "Mean debt"),
    ],
)
@pytest.mark.parametrize("holdout", [None, "25%"])
def test_each_outcome_is_drawn_with_or_without_a_holdout(client, options, caption, holdout):
    html = client(TRAINING, holdout=holdout, **options).get("/tree").text
    cards = html.count('role="treeitem"')
    assert cards and caption in html and html.count('aria-label="Training"') == cards
    assert html.count('aria-label="Holdout"') == (cards if holdout else 0)


def test_both_sides_name_the_same_class(client):
    training = [{"x": 1, "y": label} for label in "AAAABC"] * 10
    holdout = [{"x": 1, "y": label} for label in "ABBC"]
    html = client(training, holdout=holdout).get("/tree").text
    assert re.findall(r'(?:<b>|tree-class">)([^<]+)', html) == ["A", "66.7%", "25.0%"]


def test_a_list_has_no_tree(client):
    connection = client(TRAINING, simplify=True)
    assert connection.get("/tree").text == connection.get("/tree/table").text == ""


def test_with_two_classes_every_card_gives_the_same_class(client):
    rows = [
        {"x": x, "y": label} for x, labels in (("a", "nnny"), ("b", "nyyy")) for label in labels
    ]
    html = client(rows * 50).get("/tree").text
    assert "Rate of y = y" in html
    assert re.findall("<b>([^<]+)", html) == ["50.0%", "25.0%", "75.0%"]


def twelve_rules(served):
    server = by_hand(served)
    for leaf in server.workspace.current.rule_set.tree.nodes[1:]:
        server.workspace.edit({"split": f"{leaf.id}=debt:15,30,45,60,75"})
    return server


def test_the_first_view_cuts_nothing_off_and_can_be_read(page, served):
    server = twelve_rules(served)
    opened(page, server)
    assert len(shown(page)) == 15
    assert not page.locator(".tree-side[aria-label=Holdout]").first.is_visible()
    for height in (900, 450):
        page.set_viewport_size({"width": 1024, "height": height})
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        cards = page.locator(".tree-card:not([hidden])").all()
        assert len(cards) == (15 if height == 900 else 3)
        assert all(is_in_view(page, each_card) for each_card in cards)
        assert len({round(each_card.bounding_box()["width"]) for each_card in cards}) == 1
        assert page.locator(".tree-side b").first.bounding_box()["height"] >= 12


def test_zooming_in_brings_back_the_details(page, served):
    opened(page, twelve_rules(served))
    for _ in range(3):
        page.click("#tree-zoom-in")
    assert page.locator(".tree-side[aria-label=Holdout]").first.is_visible()
    spans = each(page, ".is-rule", "[e.offsetTop, e.offsetTop + e.offsetHeight]")
    assert all(above[1] < below[0] for above, below in pairwise(spans))


def test_pruning_to_the_root_brings_back_the_details(page, served):
    opened(page, twelve_rules(served))
    edit(page, merge=card(page, "All rows").get_attribute("data-id"))
    assert is_in_view(page, page.locator(".tree-side[aria-label=Holdout]"))


def test_the_selection_stays_in_view_when_the_inspector_widens(page, served):
    opened(page, twelve_rules(served))
    last = page.locator(".tree-card").last
    last.click()
    page.settle()
    page.locator("[data-part=inspector]").evaluate("(e) => (e.style.width = '1000px')")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert page.locator(".tree-window").bounding_box()["width"] < 600
    assert is_in_view(page, last)
    assert page.locator(".tree-tools").evaluate("(e) => e.scrollWidth <= e.clientWidth")


def test_the_table_agrees_with_a_recount_sorts_and_selects(page, served):
    opened(page, by_hand(served))
    page.click("#tree-as-table")
    page.settle()

    def column(name):
        return each(page, f"[data-column={name}]", "e.textContent")

    for side, rows in (("training", TRAINING), ("holdout", HOLDOUT)):
        figures = zip(column(f"{side}-rate"), column(f"{side}-rows"))
        assert [f"{rate} {count} rows" for rate, count in figures] == [
            recount(rows, lambda row, home=home: row["home"] == home) for home in ("rent", "own")
        ]
    assert each(page, ".curve polyline", "e.dataset.name") == ["Training", "Holdout"]

    renters, owners = column("order")
    page.click("#tree-sort-training-rate")
    page.click("#tree-sort-training-rate")
    assert column("order") == [owners, renters]
    page.click(f"#tree-row-{owners}")
    page.keyboard.press("ArrowDown")
    edit(page, name=f"{renters}=Renters")
    assert column("order") == [owners, renters]
    assert "Renters" in page.inner_text("tr[aria-selected=true]:focus")
    page.click("#tree-as-tree")
    assert each(page, ".tree-card[aria-selected=true] .what") == ["home = rent"]


@pytest.mark.parametrize(
    ("options", "heading"),
    [
        ({"target": "bad"}, "Accuracy"),
        ({"target": "bad", "positive": "yes", "weight": "debt"}, "Lift"),
        ({"target": "debt"}, "Mean"),
    ],
)
@pytest.mark.parametrize("holdout", [None, "25%"])
def test_each_outcome_has_a_table(client, options, heading, holdout):
    html = client(TRAINING, holdout=holdout, **options).get("/tree/table").text
    assert html.count(f">{heading}<") == (2 if holdout else 1)
    assert ("<polyline" in html) == ("positive" in options)
