"""What the name of a column of numbers suggests that they are."""

import re

# Screening leaves out a column with such a name if its values never repeat.
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|no|nr|number|key|index)$)|[a-z](Id|ID)$")
IDENTIFIER = r"(\b(id|key|sku)|\b(user|cust|customer|store|shop|item|product|order|terminal)id)$"
CODE = r"\b(no|nr|number|code|zip|zipcode|postcode|ticket|invoice|serial)$"
MEASURE = (
    r"\b(age|year|month|week|day|hour|minute|second|time|duration|delay|tenure|amount|price|cost"
    r"|fee|income|salary|balance|total|count|quantity|qty|size|weight|height|length|distance"
    r"|score|rate|percent|number of)s?\b"
)


def has_words(name: str, pattern: str) -> bool:
    """Search a name as lower-case words, so that `shopId` and `SHOP_ID` are both "shop id"."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
    return bool(re.search(pattern, words))


def names_an_identifier(name: str) -> bool:
    """Whether the name leaves no doubt that the numbers only name things."""
    return has_words(name, IDENTIFIER) or has_words(name, r"^id\b")


def names_a_measure(name: str) -> bool:
    return has_words(name, MEASURE) and not names_an_identifier(name)


def names_a_code(name: str) -> bool:
    """Whether the numbers probably name things, as `flight_no` does and `week_no` does not."""
    return names_an_identifier(name) or (has_words(name, CODE) and not names_a_measure(name))
