"""Time one call inside a process that has its inputs ready. It prints the median seconds.

usage: calls.py NAME FILE...
NAME is a function below. Each prepares a call from its files, and returns it.
"""

import atexit
import shutil
import statistics
import sys
import timeit
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd

import rulegen

Call = Callable[[], object]
DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def _frame(path: str) -> Any:
    return pd.read_csv(path, sep="\t", engine="pyarrow")


def _one_hot(path: str) -> tuple[Any, Any]:
    table = _frame(path)
    return pd.get_dummies(table.iloc[:, :-1]).to_numpy("float32"), table.iloc[:, -1]


def _tree() -> Any:
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier()


def learn(table: str) -> Call:
    frame = _frame(table)
    return lambda: rulegen.learn(frame)


def sklearn_fit(table: str) -> Call:
    inputs, labels = _one_hot(table)
    tree = _tree()
    return lambda: tree.fit(inputs, labels)


def predict_frame(rules: str, table: str) -> Call:
    model, frame = rulegen.load(rules), _frame(table)
    return lambda: model.predict(frame)


def generated_frame(rules: str, table: str) -> Call:
    generated: dict[str, Any] = {"__name__": __name__}
    exec(rulegen.load(rules).emit("pandas"), generated)
    frame = _frame(table)
    return lambda: generated["predict"](frame)


def generated_row(table: str) -> Call:
    generated: dict[str, Any] = {"__name__": __name__}
    exec(rulegen.learn(table).emit("python"), generated)
    rows = cycle(_frame(table)[:1000].to_dict("records"))
    return lambda: generated["predict"](next(rows))


def sklearn_row(table: str) -> Call:
    inputs, labels = _one_hot(table)
    tree = _tree().fit(inputs, labels)
    return lambda: tree.predict(inputs[:1])


def open_page(path: str) -> Call:
    """The call ends when Chromium has drawn the page."""
    from playwright.sync_api import sync_playwright

    playwright = sync_playwright().start()
    atexit.register(playwright.stop)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    blank_pages = [browser.new_page(offline=True) for _ in range(4)]

    def draw() -> None:
        page = blank_pages.pop() if blank_pages else browser.new_page(offline=True)
        page.goto(Path(path).resolve().as_uri())
        page.evaluate(DRAWN)

    return draw


def main(name: str, *files: str) -> None:
    timer = timeit.Timer(globals()[name](*files), setup="import gc; gc.enable()")
    number, _ = timer.autorange()  # which also warms it up
    print(statistics.median(timer.repeat(3, number)) / number)


if __name__ == "__main__":
    main(*(sys.argv[1:] or sys.exit(__doc__)))
