"""Finding and reading things on a saved page: the filter, line breaks, and the form's hints."""

import pytest
from helpers import PENGUINS, WEATHER, save
from pages import each, fill, shown
from tables import RATIO, customers_file, noise, orders

import rulegen

pytestmark = pytest.mark.xdist_group("browser")

# The words that are drawn on more than one line.
BROKEN_WORDS = """selector => [...document.querySelectorAll(selector)].flatMap((element) => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) {
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/\\S+/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word);
    }
  }
  return broken;
})"""


def filtered(page, text):
    page.fill("#filter", text)
    return set(shown(page))


def test_the_filter_finds_the_first_column_of_a_named_rule(opened):
    page = opened(rulegen.learn(WEATHER).edit(name="R1=Cloudy"))
    assert filtered(page, "outlook") == {"R1", "R2", "R3", "R4", "R5"}
    assert filtered(page, "cloudy") == {"R1"}


def test_the_filter_finds_part_of_a_name_and_the_columns_behind_a_derived_value(opened):
    rows = [{"TotalCharges": n % 10, "y": "AB"[n % 10 > 4]} for n in range(100)]
    assert filtered(opened(rulegen.learn(rows)), "charges") == {"R1", "R2"}
    model = rulegen.learn(orders(), "bad", derive=RATIO, simplify=True, no_estimate=True)
    with_ratio = {rule.id for rule in model.rules if "times_usual" in rule.when}
    assert with_ratio
    assert with_ratio <= filtered(opened(model), "amount")


def test_an_imported_policy_does_not_claim_to_use_every_column(opened):
    policy = save("policy.sql", "CASE WHEN outlook = 'sunny' THEN 'no' ELSE 'yes' END")
    assert "The rules use 1 column." in opened(rulegen.load(policy, WEATHER)).inner_text("#lead")
    assert "use 3 of the 4 columns" in opened(rulegen.learn(WEATHER)).inner_text("#lead")


def test_the_largest_figure_is_the_one_to_expect(opened):
    page = opened(rulegen.learn(PENGUINS, "species"))
    expected, training = each(page, ".scores strong")
    assert f"Expect {expected} right on new rows" in page.inner_text("#lead")
    assert f"are right {training} of the time" in page.inner_text("#lead")


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (700, "print")])
def test_no_name_or_date_breaks_in_the_middle(opened, width, media):
    data = customers_file()
    old = rulegen.learn(data, no_estimate=True)
    new = old.edit(data, add="signup > 2024-02-29 and Paperless = Yes and charges > 900 -> stayed")
    for source in (new, str(save("change.html", old.diff(new, data).html()))):
        page = opened(source)
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(BROKEN_WORDS, ".test, .chip, .importance th") == []
    assert each(page, "#regions .if", "e.offsetWidth")[0] > 330


def test_the_form_reveals_the_rule_that_fired(opened):
    model = rulegen.learn(noise(300), algorithm="id3", no_estimate=True)
    page = opened(model)
    page.fill("#filter", "no such word")
    fill(page, a="0.5", b="0.5", c="p")
    assert page.get_attribute("#answer", "data-rule") in shown(page)
    fill(page, c="new")
    assert page.is_visible("#" + page.get_attribute("#answer", "data-rule"))


def test_the_form_states_its_date_format_and_says_when_it_assumes_midnight(opened):
    page = opened(rulegen.learn(customers_file(), no_estimate=True))
    assert "as in 2024-03-31; cut" in page.inner_text("#case small.date")
    page = opened(rulegen.learn(orders(), "bad", derive=RATIO, no_estimate=True))
    fill(page, placed="2024-05-04")
    assert "Read as 2024-05-04 at midnight" in page.inner_text("#case")
    fill(page, placed="2024-05-04 13:10")
    assert "midnight" not in page.inner_text("#case")


def test_the_page_of_edited_bands_says_all_that_a_signer_needs(opened):
    data, bands = customers_file(), "call 30%, email 20%, skip"
    model = rulegen.learn(data, positive="left", bands=bands, holdout="25%")
    dropped = next(rule.id for rule in model.rules if rule.id.startswith("R"))
    edits = {"drop": dropped, "add": "calls > 1 -> call"}
    model.edit(data, **edits).edit(name="F1=Others").save("edited.json")
    page = opened(rulegen.load("edited.json"), holdout=customers_file("new.csv", rows=200, seed=1))
    lead = page.inner_text("#lead")
    assert f"A person dropped {dropped}." in lead
    assert "Limits broken" in lead and "!" not in lead
    assert each(page, ".by-decision small") == ["Last counted rows", "Unseen rows"]
    assert sum(map(int, each(page, ".by-decision:last-child td:first-of-type"))) == 200
    assert sorted(each(page, "#class option")[1:]) == ["call", "email", "skip"]
    assert "A guard" in page.inner_text("#table")
    assert page.is_visible(".signatures")
