"""The public `Workbench`: shape rules step by step, on a table that stays in memory."""

from typing import TYPE_CHECKING, Any

from rulegen.api import Model
from rulegen.emit import captions
from rulegen.errors import note
from rulegen.options import (
    ESTIMATE,
    HOLDOUT,
    ON_UNKNOWN,
    ColumnOptions,
    DatabaseOptions,
    EditOptions,
    LearnOptions,
    ReadOptions,
)
from rulegen.options.keywords import keywords
from rulegen.options.rows import table
from rulegen.workbench.workspace import Workspace, check_opening_options

if TYPE_CHECKING:  # only the page needs the web framework
    from rulegen.workbench.server.serving import Server


class Workbench:
    """Reads a table once, and learns rules from it unless `rules` is a `Model`.

    The options are those of `learn`. With `holdout`, every step is also counted on those rows.
    Rules that were learned with a share held out are opened with the same share.

        bench = rulegen.Workbench("loans.csv", target="bad", positive="yes", holdout="25%")
        best = bench.gains("N1")[0]      # the best split at the root
        bench.edit(split=best["split"])  # one step, which `undo` takes back
        print(bench.model)               # the rules, with their figures on the holdout
        bench.model.save("rules.json")
        bench.model.emit("sql")          # or any other format
        bench.open()                     # the page, whose History lists the steps as commands
    """

    @keywords(
        *map(table, (LearnOptions, ColumnOptions, ReadOptions, DatabaseOptions)),
        ON_UNKNOWN,
        HOLDOUT,
        ESTIMATE,
    )
    def __init__(self, data: Any, rules: Model | None = None, **options: Any) -> None:
        """Read a table, and start from newly learned rules or from `rules`.

        data: The table: a path, a data frame or a list of dicts.
        rules: A model to start from. By default, rules are learned with the options below.
        """
        if rules is not None:
            check_opening_options(options)
        self._workspace = Workspace(data, rules, options)
        self._give_notes()

    def _give_notes(self) -> None:
        for message in self._workspace.current.notes:
            note(message)

    @property
    def model(self) -> Model:
        """The rules after the latest step."""
        with self._workspace.lock:
            return self._workspace.current.model

    def gains(self, at: str) -> list[dict[str, Any]]:
        """Return the best split that each column offers at one place in the tree, best first.

        at: The id of a rule or an inner node, such as "R3" or "N1".
        """
        with self._workspace.lock:
            return self._workspace.gains(at)

    @keywords(table(EditOptions))
    def edit(self, **edits: Any) -> None:
        """Make the edits of `Model.edit`, as one step. If they are refused, nothing changes."""
        with self._workspace.lock:
            self._workspace.edit(edits)
            self._give_notes()

    def undo(self) -> None:
        """Take back the last step."""
        with self._workspace.lock:
            self._workspace.undo()

    def redo(self) -> None:
        """Repeat the step that was last undone."""
        with self._workspace.lock:
            self._workspace.redo()

    @keywords()
    def open(self, port: int = 0, browser: bool = True) -> "Server":
        """Serve the page on this machine. Edits made there show in `model`.

        port: The port to listen on. By default a free one is chosen.
        browser: Whether to open the page in a browser.
        """
        from rulegen.workbench.server.serving import open_workbench

        return open_workbench(self._workspace, port, browser)

    def __repr__(self) -> str:
        return f"<rulegen.Workbench: {captions.summary(self._workspace.current.rule_set)}>"
