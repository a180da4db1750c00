"""What a reviewer signs: the pages of a change, of health, and of rules that a person edited."""

import io
import re
from collections import Counter

import pytest
from helpers import WEATHER, cli, edited, need, save
from pages import column, each, fill, overflows, shown
from tables import as_file, customers_file, noise, payments

import rulegen

pytestmark = pytest.mark.xdist_group("browser")

ROWS = payments(1500)
LATER = [
    row | {"shop": "toys"} if j % 9 == 0 else row
    for j, row in enumerate(payments(1500, seed=1, web=4, theft="fuel"))
]
POLICY = "CASE WHEN shop = 'fuel' THEN 'review' WHEN last_hour > 2 THEN 'yes' ELSE 'no' END"
KINDS = {
    "tree": lambda: rulegen.learn(ROWS, positive="yes"),
    "list": lambda: rulegen.learn(ROWS, positive="yes", simplify=True, on_unknown="refer"),
    "alerts": lambda: rulegen.learn(ROWS, positive="yes", budget="6%"),
    "policy": lambda: rulegen.load(save("p.sql", POLICY), ROWS),
    "quantity": lambda: rulegen.learn(ROWS, "amount"),
}


def number(text):
    return int(re.search(r"[\d,]+", text)[0].replace(",", ""))


def recount(model, rows):
    return Counter(rule.id for rule in model.explain(rows))


@pytest.mark.parametrize("kind", KINDS)
def test_the_counts_of_every_page_are_those_of_a_recount(opened, kind):
    model, later = KINDS[kind](), as_file("later.csv", LATER)
    model.save("old.json")
    page, counts = opened(model), recount(model, ROWS)
    assert dict(zip(shown(page), map(number, column(page, "Rows")))) == {
        record["id"]: counts[record["id"]] for record in model.records()
    }
    if model.classes:
        pairs = Counter(zip((row["fraud"] for row in ROWS), model.predict(ROWS)))
        answers = each(page, ".matrix thead .chip")
        cells = each(page, ".matrix tbody tr", "[...e.cells].map((c) => c.innerText)")
        assert (
            +Counter({(r[0], a): number(n) for r in cells for a, n in zip(answers, r[1:])}) == pairs
        )

    cli("evaluate", "old.json", later, "-o", "health.html")
    page, counts = opened("health.html"), recount(model, later)
    assert [counts[rule_id] for rule_id in shown(page)] == list(
        map(number, column(page, "Rows now"))
    )
    uses_shop = any("shop" in rule.when for rule in model.rules)
    sentence = "167 rows (11.1%) had a new value" if uses_shop else "No row had a new value"
    assert sentence in page.inner_text("#findings")

    add = f"last_hour > 0 and channel = web -> {'yes' if model.classes else 500}"
    cli("edit", "old.json", "--add", add, "--data", later, "-o", "new.json", "-o", "edit.html")
    cli("diff", "old.json", "new.json", later, "-o", "diff.html", status=1)
    new = rulegen.load("new.json")
    swaps = Counter(p for p in zip(model.predict(later), new.predict(later)) if p[0] != p[1])
    for path in ("edit.html", "diff.html"):
        page = opened(path)
        assert number(page.inner_text("#status")) == swaps.total()
        assert "From old.json to new.json" in page.inner_text("#lead")
        assert sorted(map(number, each(page, "#swaps td:nth-child(3)"))) == sorted(swaps.values())
        for place, recounted in ((2, counts), (3, recount(new, later))):
            cells = f"#revisions td:nth-child({place})"
            ids, rows = (each(page, f"{cells} > {s}", "e.textContent") for s in ("b", ".count"))
            assert ids and [recounted[key] for key in ids] == list(map(number, rows))
        assert each(page, "tr.added", "e.dataset.rule") == [new.rules[0].id]
        assert not overflows(page, 390)
    if not model.classes:
        assert page.inner_text("#lead dd").startswith(f"{swaps.total()} rows go up, by ")


def test_a_change_is_listed_alone_with_its_reasons(opened):
    first = rulegen.learn(customers_file()).edit(answer="R2=stayed", name="R2=Earlier")
    second = first.edit(add="calls > 99 -> left", note="R1=Ask Legal", on_unknown="refer")
    page = opened(save("change.html", first.diff(second).html()))
    assert "calls > 99" in page.inner_text("tr.added")  # which has no rows
    assert "Ask Legal" in page.inner_text("tr.changed[data-rule=R1]")
    assert each(page, "tr[data-rule=R2]", "e.className") == ["kept"]
    lead = page.inner_text("#lead")
    assert "This is an edit" in lead and "unknown values was not set, and is now refer" in lead
    page = opened(save("change.html", second.diff(first).html()))
    assert "This undoes the last edit" in page.inner_text("#lead")
    assert "calls > 99" in page.inner_text("#revisions")


def test_a_refresh_gives_its_page(opened):
    rulegen.learn(ROWS, positive="yes").save("old.json")
    cli(
        "refresh", "old.json", as_file("later.csv", payments(4000, 1, theft="food")), "-o", "c.html"
    )
    page = opened("c.html")
    assert "This is a refresh" in page.inner_text("#lead")
    assert "Learned from the new rows" in page.inner_text("tr.added")
    assert "Other rules do better" in page.inner_text("tr.dropped")


@pytest.mark.parametrize("theft", ["food", "fuel"])
@pytest.mark.parametrize("kind", ["tree", "list", "alerts"])
def test_the_terminal_the_page_and_the_pull_request_agree_on_each_rule(opened, kind, theft):
    old = KINDS[kind]()
    new = old.refresh(payments(4000, 1, theft=theft))
    report = old.diff(new)
    page = opened(save("change.html", report.html()))
    on_page = dict(each(page, "#revisions tbody tr", "[e.dataset.rule, e.className]"))

    in_markdown = re.findall(r"(?m)^\| (changed|added|dropped) \|[ |]+(\w+):", report.markdown())
    assert {rule_id: verdict for verdict, rule_id in in_markdown} == {
        rule_id: verdict for rule_id, verdict in on_page.items() if verdict != "kept"
    }

    counts = map(int, re.findall(r"(\d+) (?:kept|changed|replaced|new)\b", new.changes)[:4])
    in_terminal = +Counter(dict(zip(["kept", "changed", "dropped", "added"], counts)))
    listed = {record["id"] for model in (old, new) for record in model.records()}
    assert in_terminal == Counter(on_page[rule_id] for rule_id in listed)
    sentence = re.search(r"(?:Rules|With the fallbacks): ([^.]+)", page.inner_text("#lead"))[1]
    assert in_terminal == {word: int(n) for n, word in re.findall(r"(\d+) (\w+)", sentence)}


def health(opened, model, rows):
    report = model.evaluate(rows)
    return opened(save("health.html", report.html())), report.figures


def test_new_values_and_fallbacks_are_counted_apart(opened):
    rows = [{"outlook": "overcast", "windy": "true", "humidity": "damp", "play": "yes"}] * 2
    page, _ = health(opened, rulegen.learn(WEATHER), rows)
    findings = page.inner_text("#findings")
    assert "2 rows (100.0%) had a new value or an unexpected blank: humidity = damp (2)" in findings
    assert (
        "No row fell to a fallback" in findings and page.get_attribute("#status", "class") != "good"
    )
    gap = rulegen.load(edited(lambda saved: saved["rules"].pop(0))).recount(WEATHER)
    findings = health(opened, gap, WEATHER)[0].inner_text("#findings")
    assert "No row had a new value" in findings and "4 rows (28.6%) fell to a fallback" in findings


def test_findings_come_first_and_no_flagged_rule_is_folded_away(opened):
    rows = [{"x": f"v{x}", "y": "AB"[x % 2]} for x in range(60)] * 30
    model = rulegen.learn(rows, algorithm="id3")
    last = model.rules[-1]
    later = [row | {"y": "A"} if last.when == f"x = {row['x']}" else row for row in rows]
    page, figures = health(opened, model, later)
    assert each(page, "#findings li")[0].startswith(
        f"{last.id}: Its accuracy fell from 100.0% to 0.0%"
    )
    assert page.get_attribute("#findings a", "href") == f"#{last.id}" and last.id in shown(page)
    assert "+0.0 points from the mix" in page.inner_text("#findings")
    assert figures["move"]["rates"] == pytest.approx(-1 / 60)


@pytest.mark.parametrize("target", ["fraud", "last_hour"])
def test_rows_without_the_weight_are_compared_with_plain_rows(opened, target):
    rows = [row | {"w": 1 + 30 * (row["channel"] == "web")} for row in ROWS]
    way = {"positive": "yes"} if target == "fraud" else {"outcome": "quantity"}
    page, figures = health(opened, rulegen.learn(rows, target, weight="w", **way), ROWS)
    assert not figures["drift"] and "have no column w" in page.inner_text("#lead")


def test_an_edit_by_hand_is_shown_also_after_a_recount(opened):
    def change(saved):
        del saved["rules"][0]
        saved["rules"][2]["then"] = "yes"
        saved["rules"].append({"when": [{"column": "windy", "in": [True]}], "then": "no"})

    rulegen.load(edited(change)).recount(WEATHER).save("rules.json")
    lead = opened(rulegen.load("rules.json")).inner_text("#lead")
    for sentence in (
        "Deleted by hand: outlook = overcast -> yes",
        "R4 was: outlook = sunny",
        "Added by hand",
    ):
        assert sentence in lead
    assert "A gap now falls to the fallback" in lead and "comes first, and takes rows" in lead


def test_a_rule_that_its_rows_refute_is_wrong_and_not_thin(opened):
    model = rulegen.learn(data := customers_file())
    rule = max(model.rules, key=lambda rule: rule.rows)
    page = opened(model.edit(data, answer={rule.id: ({"left", "stayed"} - {rule.then}).pop()}))
    assert each(page, f"#{rule.id} .mark") == ["wrong"]
    assert re.search(
        rf"Wrong, as the rows go against the answer: .*{rule.id}", page.inner_text("#lead")
    )


def test_what_is_said_of_unknown_values_is_what_the_rules_do(opened):
    page = opened(rulegen.learn(WEATHER, on_unknown="refer"))
    assert "that fits a rule gets that rule's answer, even if" in page.inner_text("#lead")
    page = opened(rulegen.learn(customers_file(), simplify=True, on_unknown="refer"))
    fill(page, plan="new")
    assert "refer" in page.inner_text("#answer") and "rests on" not in page.inner_text("#answer")


def test_a_link_lights_its_path_until_the_case_changes_and_back_returns(opened):
    page = opened(rulegen.learn(noise(400), algorithm="id3"))
    page.click("#more")
    link = page.locator("#R70 a")
    link.scroll_into_view_if_needed()
    top = link.bounding_box()["y"]
    link.click()
    assert each(page, ".linked", "e.id") == ["leaf-R70"]
    assert len(each(page, ".via")) == len(each(page, ".node:has(#leaf-R70)"))
    page.go_back()
    page.wait_for_function("document.activeElement.closest('#R70')")
    assert link.bounding_box()["y"] == pytest.approx(top, abs=2)
    link.click()
    page.press("#field-0", "Enter")
    assert not each(page, ".linked, .via") and len(each(page, ".card.fired")) == 1
    link.focus()
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
    heading = page.locator("#table thead").bounding_box()
    assert page.locator(":focus").bounding_box()["y"] >= heading["y"] + heading["height"]


def test_paper_has_every_rule_in_order_and_nothing_of_the_screen(opened):
    need(module="pypdf")
    from pypdf import PdfReader

    page = opened(rulegen.learn(customers_file(), simplify=True))

    def printed():
        return [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages]

    plain = printed()
    page.get_by_role("button", name="Rows", exact=True).click()
    assert "from the top" not in page.inner_text("#rules")
    page.fill("#filter", "signup")
    fill(page, plan="new")
    on_screen = shown(page)
    assert printed() == plain and shown(page) == on_screen


def test_signs_in_names_and_wide_letters(opened):
    long = "WITHDRAWN_BEFORE_COMMITTEE_MEETING"
    rows = [{"a<b": x, "y": ["<=50K", ">50K", long][x // 30]} for x in range(90)] * 3
    model = rulegen.learn(rows).edit(name="R3=Age <18")
    page = opened(model, holdout=rows)
    for typed, wanted in {
        "<=50K": ["R1"],
        ">50K": ["R2"],
        "age <18": ["R3"],
        "a<b": ["R1", "R2", "R3"],
    }.items():
        page.fill("#filter", typed)
        assert shown(page) == wanted
    page.set_viewport_size({"width": 1280, "height": 900})
    page.add_style_tag(content='html { font-family: "DejaVu Sans"; }')
    assert not any(each(page, "#table thead th, .card *", "e.scrollWidth > e.clientWidth + 1"))
    facts, chip = (page.locator(f"#leaf-R3 {part}").bounding_box() for part in (".facts", ".chip"))
    assert chip["x"] >= facts["x"] + facts["width"]
