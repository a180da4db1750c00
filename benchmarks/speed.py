"""Time whole processes from a TSV file to emitted code, in turn, beside the peers.

usage: speed.py FILE...
The class is the last column. Needs the `benchmarks` extra.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TURNS = 3
PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
RULEGEN = [sys.executable, "-m", "rulegen"]


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak megabytes on Linux."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(path: str, rules: str) -> None:
    subprocess.run([*RULEGEN, "compile", path, "-o", rules], check=True)
    commands = {
        "rulegen --max-depth 8": [*RULEGEN, "compile", path, "--to", "python", "--max-depth", "8"],
        "rulegen": [*RULEGEN, "compile", path, "--to", "python"],
        "rulegen predict": [*RULEGEN, "predict", rules, path],
        **{name: [*PEERS, name, path] for name in ("sklearn", "ydf", "parse")},
    }
    turns = [[measure(command) for command in commands.values()] for _ in range(TURNS)]
    for name, results in zip(commands, zip(*turns)):
        seconds, memory = map(statistics.median, zip(*results))
        print(f"{Path(path).name:16}{name:24}{seconds:7.2f} s{memory:7.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for path in sys.argv[1:] or sys.exit(__doc__):
            compare(path, f"{folder}/rules.json")
