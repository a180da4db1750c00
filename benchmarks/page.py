"""How long a page takes to open in Chromium, until it is drawn: the median of five.

usage: page.py FILE.html
Needs the `test` extra and Chromium.
"""

import shutil
import statistics
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def main(path: str) -> None:
    seconds = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            page, start = browser.new_page(offline=True), time.perf_counter()
            page.goto(Path(path).resolve().as_uri())
            page.evaluate(DRAWN)
            seconds.append(time.perf_counter() - start)
            page.close()
    print(f"{statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    main(*(sys.argv[1:] or sys.exit(__doc__)))
