"""Score PMML on JPMML's evaluator and on pypmml, each in a process of its own."""

import json
import subprocess
import sys

ENGINES = ("jpmml_evaluator", "pypmml")


def in_engine(engine, documents, rows):
    """For each document, the results of each of its rows, or an error."""
    from helpers import need

    need("java"), need(module=engine)
    given = json.dumps(list(zip(documents, rows)), default=str)
    done = subprocess.run(
        [sys.executable, __file__, engine], input=given, capture_output=True, text=True
    )
    assert not done.returncode, done.stderr[-2000:]
    return json.loads(done.stdout)


def scorer(document):
    if sys.argv[1] == "pypmml":
        from pypmml import Model

        model = Model.fromString(document)
        return lambda row: dict(model.predict(row))
    from jpmml_evaluator import make_evaluator

    evaluator = make_evaluator(document.encode()).verify()
    return lambda row: evaluator.evaluate(row, nan_as_missing=False)


def scored(document, rows):
    score = scorer(document)
    for row in rows:
        try:
            yield {name: own for name, own in score(row).items() if not name.startswith("node(")}
        except Exception as error:  # each engine has its own family of errors
            yield f"Error: {error}"[:300]


if __name__ == "__main__":
    json.dump([list(scored(*each)) for each in json.load(sys.stdin)], sys.stdout)
