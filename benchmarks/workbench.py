"""Time each action of the workbench beside a bare parse of the table, and measure its memory.

usage: workbench.py FOLDER [--rows N] [--only WORD]... [--no-browser]
The table is generated in FOLDER, and kept for the next run. Each figure is the slowest of three
tries on different rules, the first call included.
Needs Linux and, for the page, the `test` extra and Chromium.
"""

import argparse
import logging
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from rulegen import RulegenError
from rulegen.workbench.server.serving import open_workbench
from rulegen.workbench.workspace import Workspace

HERE = Path(__file__).resolve().parent
RECIPES: dict[str, dict[str, Any]] = {
    "tree": {},
    "500 rules": {"algorithm": "id3", "max_rules": 500, "max_depth": 8},
    "quantity": {"target": "c1", "max_rules": 12},
    "list": {"simplify": True},
    "alerts": {"positive": "a", "budget": "10%"},
    "bands": {"positive": "a", "bands": "decline 20%, refer 20%, approve"},
}
TRIES = 3
DRAWN = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    do await frame(); while (document.body.ariaBusy !== "false");
    await frame();
}"""
EDIT = "async edits => (await import(document.querySelector('[src*=\"app.js\"]').src)).edit(edits)"
Times = dict[str, list[float]]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def parse_time(path: Path) -> float:
    """Return how long a whole process takes to parse the file with PyArrow."""
    options = "parse_options=csv.ParseOptions(delimiter='\\t')"
    program = f"from pyarrow import csv; csv.read_csv({str(path)!r}, {options})"
    parse = partial(subprocess.run, [sys.executable, "-c", program], check=True)
    return min(seconds(parse) for _ in range(TRIES))


def megabytes() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def largest_rules(workspace: Workspace) -> list[Any]:
    return sorted(workspace.current.model.rules, key=lambda rule: -rule.rows)[:TRIES]


def action_times(workspace: Workspace) -> Times:
    times: Times = {}
    tree = workspace.current.rule_set.tree
    for turn, rule in enumerate(largest_rules(workspace)):
        added = f"c11 < {100 + turn} and c0 = v1 -> {rule.then}"
        actions: dict[str, Callable[[], object]] = {}
        if tree:
            actions["gains at a leaf"] = partial(workspace.gains, rule.id)
            actions["gains at the root"] = partial(workspace.gains, tree.nodes[0].id)
            actions["split"] = partial(workspace.edit, {"split": f"{rule.id}=c13:500"})
        else:
            actions["drop"] = partial(workspace.edit, {"drop": rule.id})
        actions["undo"] = workspace.undo
        actions["preview of a typed rule"] = partial(workspace.preview, {"add": added})
        actions["name"] = partial(workspace.edit, {"name": f"{rule.id}=Large"})
        actions["sample of rows"] = partial(workspace.sample, rule.id, 20)
        for name, action in actions.items():
            times.setdefault(name, []).append(seconds(action))
    workspace.go_to(0)
    return times


def page_times(workspace: Workspace) -> Times:
    """Time the page from each click or edit until it is drawn again."""
    from playwright.sync_api import sync_playwright

    times: Times = {}
    with open_workbench(workspace, browser=False) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})

        def until_drawn(name: str, action: Callable[[], object]) -> None:
            elapsed = seconds(lambda: (action(), page.evaluate(DRAWN)))
            times.setdefault(f"page: {name}", []).append(elapsed)

        until_drawn("open", partial(page.goto, server.address))
        for turn in range(TRIES):
            leaves = page.locator(".tree-card.is-rule:visible")
            card = leaves.nth(2 * turn % leaves.count())
            split = {"split": f"{card.get_attribute('data-id')}=c15:500"}
            until_drawn("select a rule", partial(card.dispatch_event, "click"))
            until_drawn("split", partial(page.evaluate, EDIT, split))
    workspace.go_to(0)
    return times


def make_edits(workspace: Workspace, count: int) -> None:
    """Split and name rules at random, and look at the gains before each split, as a person does."""
    draw = random.Random(0)
    while workspace.position < count:
        rule = draw.choice(workspace.current.rule_set.rules)
        with suppress(RulegenError):  # a small rule may have no rows on one side
            workspace.edit({"split": draw.choice(workspace.gains(rule.id))["split"]})
        rule = draw.choice(workspace.current.rule_set.rules)
        workspace.edit({"name": f"{rule.id}=Step {workspace.position}"})


def measure(path: Path, recipe: str, parse: float, with_page: bool) -> None:
    start = time.perf_counter()
    workspace = Workspace(path, None, RECIPES[recipe] | {"holdout": "25%"})
    opening, memory = time.perf_counter() - start, megabytes()
    rules = len(workspace.current.rule_set.rules)
    print(f"\n{recipe}: {rules} rules, opened in {opening:.1f} s")
    times = action_times(workspace)
    if with_page and workspace.current.rule_set.tree:
        times |= page_times(workspace)
    for name, each in times.items():
        print(f"  {name:<26}{max(each):6.3f} s {max(each) / parse:6.2f} × the parse")
    if recipe == "tree":  # the first, so that no other has left memory behind
        make_edits(workspace, 100)
        print(f"  memory: {memory:.0f} MB when opened, and {megabytes():.0f} MB after 100 edits")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--no-browser", action="store_true")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    path = given.folder / f"workbench{given.rows}.tsv"
    if not path.exists():
        given.folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, HERE / "generate.py", path, str(given.rows)], check=True)
    parse = parse_time(path)
    print(f"{given.rows:,} rows, {path.stat().st_size / 1e6:.0f} MB, parsed in {parse:.2f} s")
    for recipe in RECIPES:
        if not given.only or any(word in recipe for word in given.only):
            measure(path, recipe, parse, with_page=not given.no_browser)


if __name__ == "__main__":
    main()
