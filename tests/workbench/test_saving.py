"""Which steps are rescued on stopping, and the files that rescue them."""

import json
import shlex
from pathlib import Path

import jsonschema
import pytest
from helpers import PENGUINS, ROOT, cli

import rulegen
from rulegen.cli.workbench import _recover, _workspace
from rulegen.errors import holding_notes
from rulegen.formats.sources import open_file
from rulegen.workbench.saving import Destination
from rulegen.workbench.workspace import Workspace

OPTIONS = {"target": "species", "max_rules": 3, "no_estimate": True, "holdout": "25%"}


@pytest.mark.parametrize(
    ("actions", "at_risk"),
    [
        ("", []),
        ("edit", [1]),
        ("edit save", []),
        ("edit undo", [1]),
        ("edit edit undo", [1, 2]),
        ("edit save undo", [0]),
        ("edit save edit undo", [2]),
        ("edit save delete", [1]),
        ("save replace", [0]),
    ],
)
def test_the_steps_that_stopping_would_lose(actions, at_risk):
    workspace = Workspace(PENGUINS, None, OPTIONS)
    destination = Destination(workspace, "rules.json")
    perform = {
        "edit": lambda: workspace.edit({"name": f"R1=Step {workspace.position}"}),
        "save": destination.save,
        "undo": workspace.undo,
        "delete": Path("rules.json").unlink,
        "replace": lambda: Path("rules.json").write_text("{}"),
    }
    for action in actions.split():
        perform[action]()
    assert destination.positions_at_risk() == at_risk
    assert destination.is_saved == ("save" in actions and workspace.position not in at_risk)


@pytest.mark.parametrize("share", ["10%", "0%"])
def test_the_recovery_command_has_the_holdout_of_its_step(share):
    workspace = Workspace(PENGUINS, None, OPTIONS)
    workspace.push(workspace.learned(OPTIONS | {"holdout": share}))
    workspace.undo()
    with holding_notes() as notes:
        _recover(workspace, Destination(workspace, "rules.json"), str(PENGUINS), "rules.json")
    [note] = notes
    assert note.message.startswith("The rules from the steps that you undid")
    assert f"--holdout {share}" in note.message


@pytest.mark.parametrize("is_opened", [False, True])
def test_the_commands_beside_a_recovery_file_repeat_it(is_opened):
    if is_opened:
        rulegen.learn(PENGUINS, **OPTIONS).save("rules.json")
        workspace = Workspace(PENGUINS, rulegen.load("rules.json"), {})
    else:
        workspace = Workspace(PENGUINS, None, OPTIONS)
    workspace.edit({"name": "R1=Kept"})
    workspace.undo()
    rules, commands = Destination(workspace, "rules.json").write_recovery_files(1)
    Path("rules.json").write_text("saved over since")
    for command in commands.read_text().split(" &&\n"):
        cli(*shlex.split(command)[1:])
    assert Path("repeated.json").read_text() == rules.read_text()
    assert rulegen.load(rules).rules[0].name == "Kept"


def test_the_command_opens_a_rule_file_with_its_own_share():
    rulegen.learn(PENGUINS, **OPTIONS | {"holdout": "10%"}).save("rules.json")
    schema = json.loads((ROOT / "docs/rule-file.schema.json").read_text())
    jsonschema.validate(json.loads(Path("rules.json").read_text()), schema)
    for holdout, share, may_be_seen in ((None, 0.1, False), ("25%", 0.25, True)):
        file, given = open_file("rules.json"), {"holdout": holdout}
        step = _workspace("rules.json", file, str(PENGUINS), given).current
        assert (step.division.record.share, step.unseen.may_be_seen) == (share, may_be_seen)
