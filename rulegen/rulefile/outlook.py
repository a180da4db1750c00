"""What a rule file says to expect on new rows."""

from typing import Any

from rulegen.model.outlook import BudgetPoint, Outlook
from rulegen.rulefile.items import Item


def write_outlook(outlook: Outlook) -> dict[str, Any]:
    if outlook.precision is None and not outlook.budgets:
        return {}
    keys: dict[str, Any] = {"precision": outlook.precision}
    if outlook.precision is not None and outlook.effective_rows:
        keys["effective_rows"] = outlook.effective_rows
    return {"outlook": keys | {"budgets": list(map(_write_point, outlook.budgets))}}


def _write_point(point: BudgetPoint) -> dict[str, Any]:
    defaults = BudgetPoint._field_defaults
    return {
        key: value
        for key, value in point._asdict().items()
        if key not in defaults or value is not defaults[key]
    }


def read_outlook(top: Item) -> Outlook:
    outlook = top.get("outlook", {})
    precision, rows = map(outlook.optional_number, ("precision", "effective_rows"))
    if rows is not None and (rows < 0 or not 0 <= (precision or 0) <= 1):
        outlook.fail("needs a precision from 0 to 1, and effective_rows of 0 or more.")
    return Outlook(precision, tuple(map(_read_point, outlook.get("budgets", []).each())), rows)


def _read_point(item: Item) -> BudgetPoint:
    budget = item.get("budget", None)
    return BudgetPoint(
        flagged=item.get("flagged").number(),
        cases=item.get("cases").number(),
        value=item.optional_number("value"),
        precision=item.get("precision").number(),
        budget=budget.value if isinstance(budget.value, str) else _optional_count(item, "budget"),
        present=item.get("present", False).of(bool),
        flagged_rows=_optional_count(item, "flagged_rows"),
        case_rows=_optional_count(item, "case_rows"),
        value_amount=item.optional_number("value_amount"),
    )


def _optional_count(item: Item, key: str) -> int | None:
    number = item.optional_number(key)
    return None if number is None else int(number)
