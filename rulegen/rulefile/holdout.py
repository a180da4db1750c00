"""The record of the held-out rows in a rule file."""

from typing import Any

from rulegen.model.recipe import HoldoutRecord
from rulegen.rulefile.items import Item


def write_holdout(record: HoldoutRecord | None) -> dict[str, Any]:
    return {"holdout": record._asdict()} if record else {}


def read_holdout(top: Item) -> HoldoutRecord | None:
    item = top.get("holdout", None)
    if item.value is None:
        return None
    item.allow(HoldoutRecord._fields)
    if not 0 < (share := item.get("share").number()) < 1:
        item.get("share").fail("expected a share between 0 and 1.")
    return HoldoutRecord(share, item.get("digest").of(str))
