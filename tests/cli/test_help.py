"""Help, the reference of options, and the errors for a mistyped command line."""

import os
import re

import pytest
from helpers import ROOT, WEATHER, cli
from options_reference import commands, reference

from rulegen.cli.help import options_by_heading
from rulegen.options.command_line import ROWS


def test_the_reference_of_options_is_up_to_date():
    page = ROOT / "docs/reference/options.md"
    if os.environ.get("UPDATE"):
        page.write_text(reference(), encoding="utf-8")
    assert page.read_text(encoding="utf-8") == reference(), "Run this test with UPDATE=1."


def listed_flags(help_text):
    return set(re.findall("^  (?:-o, )?(--[a-z-]+)", help_text, re.MULTILINE))


@pytest.mark.parametrize("name", commands())
def test_help_is_short_and_help_all_is_complete(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    short, full = cli(name, "--help").out, cli(name, "--help-all").out
    assert 0 < len(listed_flags(short)) <= 12
    assert len(short.splitlines()) <= 45
    assert f"rulegen {name} --help-all" in short
    groups = options_by_heading(commands()[name]).values()
    assert listed_flags(full) == {option.opts[0] for options in groups for option in options}
    assert "`" not in full


def test_the_overview_says_where_to_begin_and_lists_every_command():
    overview = cli("--help").out
    assert "Begin with" in overview
    assert all(f"\n  {name} " in overview for name in commands())


def test_help_in_the_table_names_other_options_by_keyword():
    for row in ROWS.values():
        assert "--" not in row.help
        assert set(re.findall("`(.*?)`", row.help)) <= ROWS.keys()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--max-rules", "ten"], "--max-rules needs a whole number, not 'ten'."),
        (["--cutoff", "high"], "--cutoff needs a number, not 'high'."),
        (["--max-rule", "3"], "Closest match: --max-rules."),
        (["--dialekt=mysql"], "No such option: --dialekt. Closest match: --dialect."),
        (["--zzz"], "No such option: --zzz. See: rulegen compile --help-all"),
    ],
)
def test_a_mistake_is_named_with_what_is_wanted(args, message):
    assert message in cli("compile", WEATHER, *args, status=2).err


def test_a_value_may_look_like_an_option():
    assert "5 rules" in cli("compile", WEATHER, "--missing", "--n/a", "--no-estimate").out
