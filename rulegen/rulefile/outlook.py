"""What a rule file says to expect on new rows."""

from typing import Any

from rulegen.model.outlook import Catch, Outlook
from rulegen.rulefile.items import Item


def write_outlook(outlook: Outlook) -> dict[str, Any]:
    budgets = [catch._asdict() for catch in outlook.budgets]
    return {"outlook": {"precision": outlook.precision, "budgets": budgets}} if any(outlook) else {}


def read_outlook(top: Item) -> Outlook:
    outlook = top.get("outlook", {})
    budgets = tuple(
        Catch(
            flagged=item.get("flagged").number(),
            cases=item.get("cases").number(),
            value=item.optional_number("value"),
            precision=item.get("precision").number(),
        )
        for item in outlook.get("budgets", []).each()
    )
    return Outlook(outlook.optional_number("precision"), budgets)
