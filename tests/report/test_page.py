"""The page of rules: its table, its layout and its print."""

import io
import re
from itertools import accumulate, combinations

import pytest
from helpers import PENGUINS, WEATHER, need
from pages import column, each, overflows, share, shown
from tables import chain, customers_file, noise

import rulegen

pytestmark = pytest.mark.xdist_group("browser")


def churn(**given):
    return rulegen.learn(customers_file(), positive="left", **given)


@pytest.mark.smoke
def test_the_lead_says_what_how_well_what_holds_and_what_was_edited(opened):
    data = customers_file()
    model = churn(increasing=["calls"]).edit(data, add=["calls > 4 and plan = max -> left"])
    lead = opened(model, holdout=customers_file("new.csv", rows=200, seed=1)).inner_text("#lead")
    for said in (
        "the share of rows where churn is left",
        "600 rows",
        "of all rows",
        "200 rows they never saw",
    ):
        assert said in lead
    assert "calls" in lead[lead.index("Constraints") : lead.index("Edits")]
    assert f"Added by a person, and tried first: {model.rules[0].id}." in lead


def test_columns_that_matter_and_columns_that_go_unused(opened):
    page = opened(rulegen.learn(WEATHER))
    shares = page.inner_text("#importance table").split()
    assert shares == ["windy", "36.9%", "humidity", "36.9%", "outlook", "26.2%"]
    assert page.inner_text("#unused") == "Not used: temperature."


def test_every_figure_is_explained_above_the_table(opened):
    for model in (churn(), rulegen.learn(WEATHER), rulegen.learn(PENGUINS, "body_mass_g")):
        page = opened(model)
        assert set(each(page, "#table thead .number")) < set(each(page, ".terms dt"))


@pytest.mark.smoke
def test_markup_stays_text(opened):
    name = "<script>alert(1)</script>"
    values = ['"><img src=x onerror=alert(1)>', "</script><!--<script>"]
    page = opened(rulegen.learn([{name: v, f"{name}y": v} for v in values] * 9))
    page.fill("#field-0", values[1])
    assert values[1] in page.inner_text("#answer")
    assert f"{name} = {values[1]}" in page.inner_text("#table")
    assert page.locator("script, img").count() == 1


def test_a_range_on_a_right_to_left_name_is_drawn_in_its_own_order(opened):
    model = rulegen.learn([{"גיל": x, "y": "AB"[20 < x <= 60]} for x in range(100)] * 3)
    page = opened(model)
    page.fill("#field-0", "40")
    for place in ("#table .test >> text=/20 </", "#answer"):
        lefts = page.locator(place).evaluate(
            """(element) => {
              const node = [...element.childNodes].find((n) => n.data?.includes("20 <"));
              return ["20", "<", "ג", "≤", "60"].map((text) => {
                const range = new Range(), start = node.data.indexOf(text);
                range.setStart(node, start), range.setEnd(node, start + 1);
                return range.getBoundingClientRect().left;
              });
            }"""
        )
        assert lefts == sorted(lefts)
    copied = page.inner_text("#table .test >> text=/20 </")
    assert model.edit(add=[f"{copied} -> A"]).rules[0].when == "20 < גיל ≤ 60"


def test_cumulative_shares_follow_sorting_and_filtering(opened):
    page = opened(churn())
    steps = [
        lambda: None,
        lambda: page.get_by_role("button", name="Rows", exact=True).press("Enter"),
        lambda: page.fill("#filter", "signup"),
    ]
    orders = set()
    for step in steps:
        step()
        orders.add(tuple(shown(page)))
        for own, running in (
            ("% of rows", "Running % of rows"),
            ("% of cases", "Running % of cases"),
        ):
            expected = list(accumulate(map(share, column(page, own))))
            assert list(map(share, column(page, running))) == pytest.approx(expected, abs=0.004)
    assert len(orders) == 3


def test_rules_whose_order_matters_are_listed_in_it(opened):
    edited = churn().edit(customers_file(), add=["plan = pro -> stayed"])
    assert shown(opened(edited))[0] == edited.rules[0].id
    listed = churn(simplify=True)
    page = opened(listed)
    assert shown(page) == [record["id"] for record in listed.records()]
    page.get_by_role("button", name="Rows", exact=True).click()
    assert "still tried in the order" in page.inner_text("#shown")


def test_the_filter_takes_whole_conditions_and_the_starts_of_words(opened):
    rows = [
        {"sex": sex, "age": age, "y": "AB"[(sex == "female") == (20 < age <= 60)]}
        for sex in ("male", "female", "other", "other2")
        for age in range(100)
    ]
    model = rulegen.learn(rows)
    page = opened(model)

    def having(text):
        found = [rule.id for rule in model.rules if text in rule.when]
        assert 0 < len(found) < len(model.rules)
        return found

    for typed, expected in {
        "sex = male": having("(male"),
        "SEX=male": having("(male"),
        "mal": having("(male"),
        "sex = female": having("= female"),
        "age <= 20": having("age ≤ 20"),
        "age <= 2": [],
        "age > 20 and sex = female": sorted(set(having("20 <")) & set(having("= female"))),
    }.items():
        page.fill("#filter", typed)
        assert shown(page) == expected, typed


def test_going_back_leaves_no_filter_shown_that_is_not_applied(opened):
    page = opened(rulegen.learn(WEATHER))
    page.fill("#filter", "sunny")
    page.goto("about:blank")
    page.go_back()
    assert len(shown(page)) == (2 if page.input_value("#filter") else 5)
    page.click("#leaf-R1 a")
    page.click("#R2 a")
    page.fill("#filter", "sunny")
    page.go_back()
    page.wait_for_selector("#R1")
    assert not page.input_value("#filter")


@pytest.mark.parametrize("simplify", [False, True])
def test_no_link_is_dead_when_one_class_is_shown(opened, simplify):
    page = opened(rulegen.learn(customers_file(), simplify=simplify), only_class="left")
    page.fill("#field-0", "")
    page.dispatch_event("#case", "input")
    assert all(each(page, "a", "Boolean(document.getElementById(e.hash.slice(1)))"))


def test_sorting_folding_and_links_work_by_keyboard(opened):
    page = opened(rulegen.learn(WEATHER))
    page.get_by_role("button", name="Lift").press("Enter")
    assert shown(page) == ["R3", "R4", "R1", "R2", "R5"]
    page.fill("#filter", "sunny")
    page.locator("#leaf-R1 a").press("Enter")
    assert page.is_visible("#R1")
    page.get_by_role("button", name="2 rules under outlook = sunny", expanded=True).press("Space")
    assert not page.is_visible("#leaf-R4")
    page.locator("#R4 a").press("Enter")
    assert page.is_visible("#leaf-R4")


@pytest.mark.parametrize("rows", [noise(600), chain()], ids=["wide", "deep"])
def test_a_large_tree_starts_folded_and_fits_a_phone(opened, rows):
    page = opened(rulegen.learn(rows, algorithm="id3"))
    assert sum(each(page, ".leaf, .folded", "e.checkVisibility()")) <= 20
    assert not overflows(page, 390)
    page.locator("#more").press("Enter")
    page.locator("#R100 a").press("Enter")
    assert page.is_visible("#leaf-R100")
    assert not overflows(page, 390)


def boxes(page, selector):
    return each(page, selector, "e.getBoundingClientRect().toJSON()")


def overlap(first, second):
    return all(
        min(first[high], second[high]) - max(first[low], second[low]) > 1
        for low, high in (("left", "right"), ("top", "bottom"))
    )


def test_conditions_have_room_and_nothing_overlaps_at_any_width(opened):
    for given in ({}, {"holdout": customers_file()}):
        page = opened(churn(), **given)
        for width, media in [*((w, "screen") for w in (390, 820, 900, 1280)), (700, "print")]:
            page.emulate_media(media=media)
            assert not overflows(page, width)
            assert boxes(page, "tbody .if")[0]["width"] > 330
            for row in ("thead tr", "tbody tr:first-child"):
                cells = boxes(page, f"#table {row} > *")
                assert not any(overlap(*pair) for pair in combinations(cells, 2)), (width, row)
        page.emulate_media(media="screen")


def test_a_dark_theme_on_screen_but_not_on_paper(opened):
    page = opened(rulegen.learn(WEATHER))

    def lightness(media):
        page.emulate_media(color_scheme="dark", media=media)
        [colours] = each(
            page, "body", "(({ color, background }) => [color, background])(getComputedStyle(e))"
        )
        return [int(re.search(r"\d+", colour)[0]) > 128 for colour in colours]

    assert lightness("screen") == [True, False]
    assert lightness("print") == [False, True]


def test_every_printed_sheet_of_rules_has_the_headings(opened):
    need(module="pypdf")
    from pypdf import PdfReader

    model = rulegen.learn(noise(400), algorithm="id3")
    pdf = opened(model).pdf(format="A4")
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(pdf)).pages]
    with_rules = [text for text in sheets if re.search(r"(?m)^R\d+ .* and ", text)]
    assert len(with_rules) > 2
    assert all("Accuracy" in text for text in with_rules)
    assert all(model.fingerprint in text for text in sheets)
    assert all(re.search(rf"(?m)^{rule.id} ", "\n".join(with_rules)) for rule in model.rules)
    assert len(model.rules) / len(with_rules) > 20


@pytest.mark.parametrize("classes", [10, 30])
def test_right_and_wrong_answers_fit_the_sheet(opened, classes):
    rows = [{"x": f"v{k}", "y": f"a_rather_long_class_{k}"} for k in range(classes)] * 20
    page = opened(rulegen.learn(rows))
    page.emulate_media(media="print")
    assert not overflows(page, 700)
    assert not any(overlap(*pair) for pair in combinations(boxes(page, ".matrix .chip"), 2))
    assert each(page, ".matrix tbody td:last-child") == ["100.0%"] * classes
