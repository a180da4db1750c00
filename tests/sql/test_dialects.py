import pytest
from helpers import examples, on
from hypothesis import given
from hypothesis import strategies as st
from strategies import NUMBERS, TEXTS

from rulegen.sql.dialects import DIALECTS


@on("sqlite", "duckdb", "postgres")
def test_literals_come_back_as_they_went_in(engine):
    @examples(5)
    @given(st.lists(NUMBERS, min_size=20, max_size=20))
    def check(numbers):
        values = [*numbers, *TEXTS]
        [found] = engine.run(f"SELECT {', '.join(map(DIALECTS[engine.dialect].literal, values))}")
        assert [cell if isinstance(cell, str) else float(cell) for cell in found] == values

    check()


@pytest.mark.parametrize(
    ("dialect", "given", "written"),
    [
        ("postgres", "sales.Orders", 'sales."Orders"'),
        ("mysql", '"a.b".order', "`a.b`.`order`"),
        ("sqlserver", "[my table]", "[my table]"),
        ("snowflake", "db.public.sample", 'db."PUBLIC"."SAMPLE"'),
        ("snowflake", 'shop."orders"', 'shop."orders"'),
        ("bigquery", "`my-proj.ds.tbl`", "`my-proj.ds.tbl`"),
        ("bigquery", "my-proj.ds.tbl", "`my-proj`.ds.tbl"),
    ],
)
def test_table_names(dialect, given, written):
    assert DIALECTS[dialect].table(given) == written
