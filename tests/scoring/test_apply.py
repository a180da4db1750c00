from helpers import examples
from hypothesis import given
from strategies import OPTIONS, tables

from rulegen.formats import sources
from rulegen.options import ReadOptions
from rulegen.scoring.inputs import saved_features
from rulegen.scoring.matches import fired, first_matches


@examples(40)
@given(tables(), OPTIONS)
def test_a_whole_table_gets_the_rules_that_its_rows_get_alone(table, options):
    model = table.learn(**options)
    rule_set, rows = model._rule_set, table.unseen(model)
    raw = sources.read(table.arrow(rows), ReadOptions())
    for answer in (fired, first_matches):
        found = answer(rule_set, saved_features(raw, rule_set, ReadOptions()), len(rows))
        assert [rule_set.all_rules[j] for j in found] == list(map(rule_set.match, rows))
