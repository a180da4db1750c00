"""rulegen workbench: serve the page until it is stopped, and lose no edit when it is."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from rulegen import api
from rulegen.cli import flags, terminal
from rulegen.cli.compile import LEARNING, source_kind
from rulegen.db.urls import is_database
from rulegen.errors import RulegenError, note, option_error
from rulegen.formats import sources
from rulegen.options import (
    HOLDOUT,
    IMPORTING,
    ON_UNKNOWN,
    DatabaseOptions,
    EmitOptions,
    PolicyOptions,
    ReadOptions,
)
from rulegen.options.command_line import spell_options, spell_path
from rulegen.options.rows import table
from rulegen.revise.holdout import recorded_share
from rulegen.workbench.history.commands import counting_options
from rulegen.workbench.saving import DEFAULT_NAME, Destination
from rulegen.workbench.server.serving import Server, listen
from rulegen.workbench.workspace import Workspace

DEFAULT_HOLDOUT = "25%"
POLICY_ONLY = table(PolicyOptions) | table(EmitOptions, "dialect", "as_name")
# Windows has no SIGHUP.
STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
Given = dict[str, Any]


def run(
    source: str, data: str | None, output: str | None, port: int, browser: bool, given: Given
) -> None:
    file = None if sources.is_url(source) else sources.open_file(source)
    is_rule_file = bool(file and file.holds_rules)
    can_save_over = is_rule_file and os.path.isfile(source) and not source.endswith(".gz")
    output = output or (source if can_save_over else DEFAULT_NAME)
    is_saved_over = can_save_over and os.path.realpath(output) == os.path.realpath(source)
    terminal.protect([output], data, given["holdout"], None if is_saved_over else source)
    if not is_saved_over:
        _check_output(output)
    opened = Path(source).read_bytes() if is_saved_over else None

    with listen(port) as listener:  # first, as reading and learning may take long
        workspace = _workspace(source, file, data, given)
        destination = Destination(workspace, output, opened)
        try:
            with Server(workspace, listener, destination) as server:
                _serve(server, output, browser)
        finally:
            _recover(workspace, destination, data or source, output)


def _check_output(output: str) -> None:
    """Refuse now what would otherwise fail at the first Save, after the work is done."""
    if not output.lower().endswith(".json") or os.path.isdir(output):
        raise option_error(
            "output", "name a rule file, such as rules.json. The page's Export has other formats."
        )
    if not (folder := Path(output).parent).is_dir():
        raise option_error("output", f"there is no folder {folder}. Choose another place.")


def _workspace(source: str, file: sources.File | None, data: str | None, given: Given) -> Workspace:
    counting = {"holdout": DEFAULT_HOLDOUT} | flags.among(given, table(ReadOptions), HOLDOUT)
    kind = source_kind(source, file, data)
    if kind != "policy" and (unused := flags.among(given, POLICY_ONLY)):
        message = "this is for importing a policy with --data. Leave it out."
        raise option_error(next(iter(unused)), message)
    if file is None or kind == "table":
        return Workspace(file or source, None, flags.among(given, LEARNING, ON_UNKNOWN) | counting)
    if not data:
        raise RulegenError(f"To open {file.name}, name the table that it is for: --data TABLE")
    if is_database(data, DatabaseOptions()):
        return Workspace(data, None, {})  # which explains why it cannot
    importing = flags.among(given, IMPORTING) if kind == "policy" else {}
    others = {name: value for name, value in given.items() if name not in importing}
    flags.refuse_learning(others, file.name, LEARNING, ON_UNKNOWN)
    # A policy's table is read twice, so stdin or a pipe must be kept in memory.
    rows = sources.open_file(data) if data == "-" or Path(data).is_fifo() else data
    if kind == "policy":
        options = importing | counting
        return Workspace(rows, api.load(file, rows, **options), options)
    rules = api.load(file)
    counting["holdout"] = given["holdout"] or recorded_share(rules._rule_set) or DEFAULT_HOLDOUT
    return Workspace(rows, rules, counting)


def _serve(server: Server, output: str, browser: bool) -> None:
    for number in STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as it is under nohup
            signal.signal(number, _stop)
    terminal.show(f"{server.address}\n")
    for message in server.workspace.current.notes:
        note(message)
    note(f"The workbench is at this address, and saves to {output}. Press Ctrl-C to stop it.")
    if browser:
        server.show_in_browser()
    server.wait()


def _stop(number: int, frame: object) -> None:
    # A second Ctrl-C must not interrupt the writing of the recovery file.
    for other in STOP_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(0 if number == signal.SIGINT else 128 + number)


def _recover(workspace: Workspace, destination: Destination, data: str, output: str) -> None:
    """Write the steps that are not saved, and say how to go on with each."""
    positions = destination.positions_at_risk()
    recoveries = [destination.write_recovery_files(position) for position in positions]
    for position, (rules, commands) in zip(positions, recoveries):
        options = counting_options(workspace.steps[position])
        options["holdout"] = options["holdout"] or "0%"
        command = ["rulegen workbench", spell_path(str(rules)), "--data", spell_path(data)]
        command += [*spell_options(options), "-o", spell_path(output)]
        is_current = position == workspace.position
        what = "Your unsaved rules" if is_current else "The rules from the steps that you undid"
        history = f", and the commands that repeat them are in {commands}" if commands else ""
        with suppress(OSError):  # after SIGHUP the terminal may be gone
            note(f"{what} are in {rules}{history}. To go on with them:\n  {' '.join(command)}")
