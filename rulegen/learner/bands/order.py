"""Refuse bands whose names plainly run against their order, which is from the highest rate down."""

import re

from rulegen.errors import option_error, quoted
from rulegen.model.columns.column import as_text
from rulegen.model.outcomes.base import Outcome
from rulegen.model.tasks import Band, BandTask
from rulegen.options.bands import join_bands

ACCEPTING = re.compile(r"(auto )?(approved?|accept(ed)?|pass(ed)?)")
REFUSING = re.compile(r"(auto )?(declined?|reject(ed)?|deny|denied)")
GOOD = re.compile(
    r"\b(good|ok|paid|repaid|approved?|accept(ed)?|pass(ed)?|success(ful)?|won|converted|safe"
    r"|legit(imate)?|genuine|healthy|survived|retained|creditworthy)\b"
)
BAD = re.compile(r"\b(bad|default(ed)?|fraud(ulent)?|churn(ed)?|fail(ed|ure)?|late|delinquent)\b")
NEGATION = re.compile(r"\b(no|not|non|never)\b")
YES, NO = ("1", "yes", "y", "true", "t"), ("0", "no", "n", "false", "f")


def check_order(task: BandTask, outcome: Outcome) -> None:
    """Refuse to approve the rows with the most cases, unless a case is a good outcome."""
    accepting = [name for name in task.names if ACCEPTING.fullmatch(_words(name))]
    refusing = [name for name in task.names if REFUSING.fullmatch(_words(name))]
    if not (accepting and refusing) or _positive_is_good(outcome):
        return
    if task.names.index(accepting[0]) < task.names.index(refusing[0]):
        positive = quoted(outcome.positive)
        raise option_error(
            "bands",
            f"bands run from the highest rate down, so {quoted(accepting[0])} would get rows with a"
            f" higher rate of {positive} than {quoted(refusing[0])}. Write"
            f" '{_reversed(task)}'. If {positive} is a good outcome, make the bad one the positive"
            " class as well.",
        )


def _reversed(task: BandTask) -> str:
    """Write the bands in the opposite order. A share stays with its name, and a rate in place."""
    *upper, last = reversed(task.names)
    bands = [Band(name, task.shares.get(name), old.rate) for name, old in zip(upper, task.bands)]
    return join_bands([*bands, Band(last)])


def _positive_is_good(outcome: Outcome) -> bool:
    """Judge by the positive class's words or, where it only says yes or no, by the target's."""
    assert outcome.positive is not None
    label = _words(as_text(outcome.positive))
    words = _words(outcome.target) if label in YES + NO else label
    is_negated = (label in NO) != bool(NEGATION.search(words))
    if BAD.search(words):
        return is_negated
    return bool(GOOD.search(words)) and not is_negated


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name)
    return spaced.casefold().strip()
