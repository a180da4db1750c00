import numpy as np
import pytest
from helpers import on

from rulegen.db import inline
from rulegen.db.bins import search
from rulegen.db.connection import connect
from rulegen.learner.data.histograms import Bins
from rulegen.model.columns.column import Column

RANDOM = np.random.default_rng(0)
# Each column's bins, and whether arithmetic shortens the search.
ENDS = {
    "even": (np.arange(255) / 10 - 3, True),
    "skewed": (RANDOM.lognormal(size=200), True),
    "clustered": (np.append(RANDOM.random(250), [1e9, 2e9, 1e300]), False),
    "two": (np.array([0.0, 1.0]), False),
}


@on("duckdb", "postgres", "spark")
@pytest.mark.parametrize("kind", ENDS)
def test_the_engine_finds_the_bin_that_numpy_finds(engine, kind):
    ends, shortened = np.sort(ENDS[kind][0]), ENDS[kind][1]
    values = [*ends.tolist(), *np.nextafter(ends[:-1], np.inf).tolist(), -1e308, 5e-324]
    engine.run("SELECT 1")  # which makes DuckDB's file
    with connect(engine.url) as db:
        steps = search(Bins(Column("x", "numeric"), ends.copy(), ends), db.engine, "v", "k")
        [rows] = inline.sources(db, {"v": "numeric"}, [[value] for value in [*values, None]])
        for step in steps:
            rows = f"(SELECT rulegen_row, v, {step} AS k FROM {rows} AS step {db.dialect.fence})"
        found = [
            k and min(k, len(ends)) - 1
            for _, _, k in sorted(db.rows(f"SELECT * FROM {rows} AS last"))
        ]
    assert found == [*ends.searchsorted(values).tolist(), None]
    assert (len(steps) < 6) == shortened
