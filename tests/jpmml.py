"""Score PMML on JPMML's evaluator, in a process of its own because of its Java machine."""

import json
import subprocess
import sys


def in_jpmml(documents, rows):
    """For each document, the results of each of its rows, or an error."""
    from helpers import need

    need("java"), need(module="jpmml_evaluator")
    given = json.dumps(list(zip(documents, rows)), default=str)
    done = subprocess.run([sys.executable, __file__], input=given, capture_output=True, text=True)
    assert not done.returncode, done.stderr[-2000:]
    return json.loads(done.stdout)


def scored(document, rows):
    from jpmml_evaluator import JavaError, make_evaluator

    evaluator = make_evaluator(document.encode()).verify()
    for row in rows:
        try:
            results = evaluator.evaluate(row, nan_as_missing=False)
            yield {name: own for name, own in results.items() if not name.startswith("node(")}
        except JavaError as error:
            yield f"{error.className}: {error.message}"


if __name__ == "__main__":
    json.dump([list(scored(*each)) for each in json.load(sys.stdin)], sys.stdout)
