"""What the name of a column suggests that it holds."""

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

ROLE = (
    "(customer|client|contact|person|patient|passenger|employee|user|member|buyer|owner|holder"
    "|guest|student|applicant|recipient|sender|caller|driver|tenant|borrower|author|kunde|cliente"
    "|cardholder|policyholder|salesperson)"
)
# Headings such as CONTACTLASTNAME and homephone run these words into the next one.
PREFIX = rf"\b({ROLE}|home|work|cell|mobile|billing|shipping|street|email)?"
NUMBERED = r" ?(no|number|\d)?$"
PERSONAL_NAME = (
    rf"{PREFIX}(first|last|full|given|family|middle|sur|fore|nick|vor|nach|{ROLE}) ?name$"
)
ENDS_IN_A_ROLE = rf"\b{ROLE}$"
PHONE_OR_EMAIL = rf"({PREFIX}(phone|telephone|tel|telefon|mobile|fax|e ?mail)|电话){NUMBERED}"
ADDRESS = rf"({PREFIX}(address( ?line)?|street|adresse)|地址){NUMBERED}"
REMARK = rf"({PREFIX}(remark|comment|note|message|memo|feedback|review)s?|备注)$"
# A word that starts so says that capitalised values are not people's names.
THING = (
    r"\b(sub)?(product|item|article|title|job|role|position|occupation|city|town|county|country"
    "|state|region|district|area|neighbou?rhood|location|place|station|(air)?port|origin|dest|store"
    "|shop|branch|brand|model|make|categ|type|kind|class|group|team|depart|dept|school|course"
    "|company|merchant|vendor|supplier|desc|species|variety|colou?r|genre|style|plan|industry"
    "|sector|diagnos|drug)"
)


def has_words(name: str, pattern: str) -> bool:
    """Search a name as lower-case words, so that `shopId` and `SHOP_ID` are both "shop id"."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
    return bool(re.search(pattern, words))


def names_an_identifier(name: str) -> bool:
    """Whether the name leaves no doubt that the numbers only name things."""
    return has_words(name, IDENTIFIER) or has_words(name, r"^id\b")


def names_a_person(name: str) -> bool:
    """Whether the name leaves no doubt that each value stands for a person."""
    return has_words(name, f"{PERSONAL_NAME}|^{ROLE}$|(姓名|氏名)$")


def names_a_measure(name: str) -> bool:
    return has_words(name, MEASURE) and not names_an_identifier(name)


def names_a_code(name: str) -> bool:
    """Whether the numbers probably name things, as `flight_no` does and `week_no` does not."""
    return names_an_identifier(name) or (has_words(name, CODE) and not names_a_measure(name))
