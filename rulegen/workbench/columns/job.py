"""Learn again in a thread, with progress and a way to cancel."""

from collections.abc import Mapping
from contextvars import copy_context
from threading import Event, Thread
from typing import Any

from rulegen.errors import RulegenError, listening, log
from rulegen.workbench.steps import Step
from rulegen.workbench.workspace import Workspace


class Cancelled(Exception):
    """Ends the work. It is no RulegenError, as learning catches those and tries another way."""


class LearningJob:
    """One run of learning. It only makes a step: whoever holds the workspace's lock pushes it."""

    def __init__(self, workspace: Workspace, options: Mapping[str, Any]) -> None:
        self.version = workspace.version  # of the rules that the user agreed to set aside
        self.message = "starting"
        self.step: Step | None = None
        self.error: RulegenError | None = None
        self._cancelled = Event()
        # The caller's context says how messages name options.
        arguments = (self._learn, workspace, options)
        self._thread = Thread(target=copy_context().run, args=arguments, daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def cancel(self) -> None:
        """Stop the work at its next checkpoint, without waiting for that."""
        self._cancelled.set()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _listen(self, message: str | None) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self.message = message or self.message

    def _learn(self, workspace: Workspace, options: Mapping[str, Any]) -> None:
        try:
            with listening(self._listen):
                self.step = workspace.learned(options)
        except Cancelled:
            pass
        except RulegenError as error:
            self.error = error
        except Exception as error:  # the page would otherwise wait for ever
            log.exception("Learning failed.")
            self.error = RulegenError(f"Learning failed, and nothing has changed: {error!r}")
