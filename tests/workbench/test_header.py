"""The header's figures against a recount, and undo, redo and save in a browser."""

import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import PENGUINS, ROOT, WEATHER

import rulegen

APPLICATIONS = ROOT / "examples/loan-book/applications.csv"


def halves(path):
    frame = pd.read_csv(path)
    frame[::2].to_csv("training.csv", index=False)
    frame[1::2].to_csv("holdout.csv", index=False)
    return {"Training": frame[::2], "Holdout": frame[1::2]}


def figures(html, sample):
    row = re.search(rf'(?s)data-sample="{sample}".*?</tr>', html)[0]
    return re.findall("<b>(.*?)</b>", row)


def shares(*values):
    return [f"{value:.1%}" for value in values]


def of_ranking(rows, rates):
    """The AUC by its definition: the share of pairs in which the bad row has the higher rate."""
    bad, good = (rates[rows.outcome == label].to_numpy() for label in ("bad", "good"))
    area = (bad[:, None] > good).mean() + (bad[:, None] == good).mean() / 2
    return [f"{area:.3f}", *shares(len(bad) / (len(bad) + len(good)))]


def of_flags(rows, answers):
    flagged, known = answers == "bad", rows.outcome.notna()
    bad = rows.outcome == "bad"
    return shares(flagged.mean(), flagged[bad].mean(), bad[flagged & known].mean())


def of_bands(rows, answers):
    known, bad = rows.outcome.notna(), rows.outcome == "bad"
    bands = [answers == name for name in ("decline", "approve")]
    by_band = [(band.mean(), bad[band & known].mean(), band[bad].mean()) for band in bands]
    return shares(*by_band[0], *by_band[1])


def of_quantity(rows, answers):
    error, spread = ((rows.score - answers) ** 2).mean(), rows.score.var(ddof=0)
    return [f"{error**0.5:.3g}", f"{spread**0.5:.3g}", *shares(1 - error / spread)]


@pytest.mark.parametrize(
    ("options", "recount"),
    [
        ({"target": "outcome", "positive": "bad"}, of_flags),
        ({"target": "outcome", "positive": "bad", "bands": "decline 25%, approve"}, of_bands),
        ({"target": "score", "max_rules": 4}, of_quantity),
    ],
)
def test_the_figures_equal_a_recount(client, options, recount):
    samples = halves(APPLICATIONS)
    page = client("training.csv", holdout="holdout.csv", **options)
    html, model = page.get("/header").text, page.workspace.current.model
    for name, rows in samples.items():
        answers = pd.Series(model.predict(f"{name.lower()}.csv"), rows.index)
        expected = recount(rows, answers)
        if "positive" in options:
            rates = [rule.rate for rule in model.explain(f"{name.lower()}.csv")]
            expected += of_ranking(rows, pd.Series(rates, rows.index))
        assert figures(html, name) == expected


def test_names_stay_text_and_a_missing_holdout_is_mentioned(client):
    rows = [{"x": j, "<script>": "<i>" if j < 20 else "b"} for j in range(40)]
    html = client(rows, positive="<i>").get("/header").text
    assert "&lt;script&gt;" in html and "<script>" not in html and "<i>" not in html
    assert "With no holdout" in html and "Holdout" not in html


def changes(html):
    return re.findall('title="It was (.*?)">(.*?)[ <]', html)


@pytest.mark.parametrize(
    ("limit", "stated", "answer"),
    [
        ({"budget": "2/day", "time": "applied"}, "budget 2/day", "bad"),
        ({"budget": 100}, "budget 100", "bad"),
        ({"budget": "5%"}, "budget 5%", "bad"),
        ({"precision": 0.5}, "at least 50.0%", "bad"),
        ({"bands": "decline 10%, approve"}, "aim 10%", "decline"),
        ({"bands": "decline > 40%, approve"}, "above 40%", "decline"),
    ],
)
@pytest.mark.sweep
def test_a_limit_is_shown_and_is_marked_once_it_is_broken(client, limit, stated, answer):
    page = client(APPLICATIONS, positive="bad", no_estimate=True, **limit)
    assert f">{stated}<" in page.get("/header").text
    page.workspace.edit({"add": f"score > 500 -> {answer}"})
    html = page.get("/header").text
    assert f">{stated}: not met<" in html
    if "time" in limit:
        days = pd.to_datetime(pd.read_csv(APPLICATIONS).applied)
        alerts = page.workspace.current.model.predict(APPLICATIONS).count("bad")
        assert (
            figures(html, "Training")[0] == f"{alerts / ((days.max() - days.min()).days + 1):.3g}"
        )


def test_changes_count_from_the_last_learning_or_from_a_chosen_step(client):
    page = client(APPLICATIONS, target="score", holdout="25%", max_rules=4)
    workspace = page.workspace
    workspace.push(workspace.learned({"target": "score", "holdout": "25%", "max_rules": 3}))
    assert not changes(page.get("/header").text)
    workspace.edit({"merge": "N1"})
    html = page.get("/header").text
    assert "since learning" in html and "-0.0%" not in html
    before, change = changes(html)[2]  # after the number of rules and the typical error
    assert figures(html, "Training")[2] == "0.0%" and change == f"−{before[:-1]}"

    page.post("/header/reference", json={})
    assert not changes(page.get("/header").text)
    workspace.edit({"split": f"{workspace.current.rule_set.rules[0].id}=debt_ratio"})
    assert "since step 3" in page.get("/header").text
    workspace.go_to(1)
    assert "since" not in page.get("/header").text


def test_a_small_holdout_has_a_caution_and_its_score_is_not_repeated(client):
    html = client(PENGUINS, target="species", holdout="10%").get("/header").text
    assert "scores are rough" in html and "expectation" not in html
    assert "Accuracy on new rows" in client(PENGUINS, target="species").get("/header").text


@pytest.mark.smoke
def test_edit_undo_redo_reload_and_save(served, page):
    samples = halves(PENGUINS)
    Path("rules.json").write_text("someone else's")
    server = served("training.csv", output="rules.json", target="species", holdout="holdout.csv")
    page.goto(server.address)
    page.settle()
    assert page.is_disabled("#undo") and not page.locator("#headline tbody .change").count()

    server.workspace.edit({"merge": "N1"})  # as Python would, while the page is open
    page.wait_for_selector("#headline .worse")
    answer = samples["Training"].species.mode()[0]
    for name, rows in samples.items():
        [accuracy] = shares((rows.species == answer).mean())
        assert re.fullmatch(f"{accuracy} −.* worse", page.inner_text(f"[data-sample={name}] td"))
    assert page.get_attribute("#undo", "title") == "Undo: Pruned N1"

    for keys, position in (("Control+z", 0), ("Control+Shift+z", 1), ("Alt+2", 1)):
        page.keyboard.press(keys)
        page.settle()
        assert server.workspace.position == position
    address = page.url
    page.reload()
    page.settle()
    assert page.url == address and page.is_visible("#panel-columns")

    page.keyboard.press("Control+s")
    page.click("#replace-dialog >> text='Cancel'")
    assert Path("rules.json").read_text() == "someone else's"
    page.click("#save")
    page.click("#replace-dialog >> text='Replace'")
    page.wait_for_selector("#save >> text=Saved")
    assert len(rulegen.load("rules.json").rules) == 1
    page.keyboard.press("Alt+1")
    page.wait_for_selector("#canvas [data-id]:focus")
    page.keyboard.press("?")
    assert page.is_visible("#keys-dialog")


def test_notes_wait_behind_a_button_and_a_notice_covers_no_work(served, page):
    server = served(APPLICATIONS, positive="bad", max_rules=2, no_estimate=True)
    page.goto(server.address)
    page.settle()
    assert not page.locator("#notices p").count()
    page.click("#notes-open")
    assert page.locator("#header-notes li").all_inner_texts() == server.workspace.current.notes
    page.evaluate("import('./static/messages.js').then((m) => m.notify(['A '.repeat(300), 'B']))")
    notice = page.locator("#notices p").bounding_box()
    assert notice["y"] + notice["height"] < page.locator("main").bounding_box()["y"]


def test_the_export_menu_sets_the_dialect(served, page):
    server = served(WEATHER)
    page.goto(server.address)
    page.click("#export-open")
    page.select_option("#export-dialect", "mysql")
    with page.expect_download() as download:
        page.click("#export-sql")
    wanted = server.workspace.current.model.emit("sql", dialect="mysql")
    assert Path(download.value.path()).read_text() == wanted
    page.click("#tab-code")
    assert page.input_value("#code-dialect") == "mysql"


def test_a_stale_page_catches_up_and_a_stopped_server_is_announced(served, page):
    server = served(WEATHER)
    server.workspace.edit({"name": "R1=First"})
    page.add_init_script("window.setInterval = () => {}")  # so that polling does not catch up first
    page.goto(server.address)
    page.settle()
    server.workspace.edit({"name": "R2=Second"})
    # The second click waits behind the first, and was meant for the old rules too.
    page.evaluate("() => { for (const _ of [1, 2]) document.getElementById('undo').click() }")
    page.settle()
    assert server.workspace.position == 2
    assert "was not applied" in page.inner_text("#notices")
    assert page.get_attribute("#undo", "title") == "Undo: Named R2"

    with page.expect_download() as download:
        page.click("#save")
    assert rulegen.load(download.value.path()).rules[1].name == "Second"
    page.settle()
    server.close()
    page.click("#undo")
    page.wait_for_selector("#stopped")
