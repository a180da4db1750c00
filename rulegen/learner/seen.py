"""Record what training had in the tested columns, so that a new value can be recognised."""

from collections.abc import Iterable
from dataclasses import replace

from rulegen.learner.data.dataset import Dataset, Profile
from rulegen.learner.screening.identifiers import FEW
from rulegen.learner.screening.personal import personal_content
from rulegen.learner.screening.vocabulary import MOST_CATEGORIES
from rulegen.model.columns.column import Column, Seen
from rulegen.model.language.words import FLAG_VALUES, is_flag
from rulegen.model.rules.rule import Role
from rulegen.model.ruleset import RuleSet


def with_seen(rule_set: RuleSet, dataset: Dataset, columns: Iterable[Column]) -> RuleSet:
    """Add the categories and blanks in these rows to those that the columns have seen.

    Of text that is no category only the blanks are recorded, also where its words are tested.
    Of numbers only the values of a 0/1 flag are recorded.
    """
    by_name, profiles = dict(rule_set.column), _profiles(dataset)
    columns = list(columns)
    searched = {name: by_name[name] for column in columns for name in column.searched}.values()
    # A database does not survey a column that it sets aside for having too many values.
    texts = [column for column in searched if column.name in profiles and column.use != "aside"]
    for column in (*texts, *columns):
        before, now = column.seen or Seen((), False), dataset.seen(column.name)
        values: tuple[str, ...] = ()
        if now.values and not column.formula:
            is_category = _is_category(rule_set, dataset, profiles[column.name])
            values = now.values if is_category else ()
        seen = Seen(tuple(sorted({*before.values, *values})), before.blanks or now.blanks)
        if column.kind == "numeric" and not column.formula:
            stays_flag = _holds_flag(column, dataset, profiles.get(column.name))
            seen = seen._replace(values=FLAG_VALUES if stays_flag else ())
        by_name[column.name] = replace(column, seen=seen)
    return without_personal_cells(replace(rule_set, columns=tuple(by_name.values())), dataset)


def without_personal_cells(rule_set: RuleSet, dataset: Dataset) -> RuleSet:
    """Drop the oddly spelt cells of text that is no category, except those that a rule names."""
    by_name, profiles = dict(rule_set.column), _profiles(dataset)
    for name, column in rule_set.column.items():
        has_cells = column.kind == "nominal" and column.spelling.unclean and name in profiles
        if has_cells and not _is_category(rule_set, dataset, profiles[name]):
            tested = {value for test in rule_set.tests.get(name, ()) for value in test.values}
            by_name[name] = column.without_cells(keep=tested)
    return replace(rule_set, columns=tuple(by_name.values()))


def without_outdated_flags(rule_set: RuleSet, dataset: Dataset) -> RuleSet:
    """Stop treating a column as a 0/1 flag if these rows hold another value in it."""
    if not (flags := [column for column in rule_set.columns if is_flag(column)]):
        return rule_set
    by_name, profiles = dict(rule_set.column), _profiles(dataset)
    # A profile leaves out rows with no outcome, and a range misses a fraction such as 0.5.
    unlabelled = dataset.unlabelled_sample()
    for column in flags:
        if column.name not in profiles and column.name not in rule_set.tests:
            continue  # it was not read from these rows
        feature = unlabelled.feature.get(column.name) if unlabelled else None
        has_other_values = feature is not None and not set(feature.values.tolist()) <= {0, 1}
        if has_other_values or not _holds_flag(column, dataset, profiles.get(column.name)):
            assert column.seen
            by_name[column.name] = replace(column, seen=column.seen._replace(values=()))
    return replace(rule_set, columns=tuple(by_name.values()))


def _holds_flag(column: Column, dataset: Dataset, profile: Profile | None) -> bool:
    """Check whether a numeric column has held both 0 and 1 and nothing else, then and now."""
    if (column.seen and not is_flag(column)) or not profile or profile.distinct > 2:
        return False
    ends = {float(end) for end in dataset.value_range(column.name) or ()}
    return ends <= {0, 1} if column.seen else ends == {0, 1}


def _profiles(dataset: Dataset) -> dict[str, Profile]:
    return {profile.column.name: profile for profile in dataset.profiles}


def _is_category(rule_set: RuleSet, dataset: Dataset, profile: Profile) -> bool:
    """Check whether a nominal column's values are kinds of rows, which the rule file may list."""
    name = profile.column.name
    column = rule_set.column[name]
    learned = (rule for rule in rule_set.rules if rule.role is Role.LEARNED)
    is_learned = any(test.column == name for rule in learned for test in rule.when)
    if name in dataset.named.categories or (is_learned and column.use == "input"):
        return True
    if column.seen:  # a later table may be too small to judge by
        return bool(column.seen.values)
    is_varied = profile.distinct > min(MOST_CATEGORIES, max(FEW, profile.present / 2))
    if column.use == "source" or is_varied:
        return False
    return not personal_content(name, dataset.seen(name).values)
