"""Recognise text that points to people: names, contact details, and sentences that may hold them.

The patterns are for Arrow, whose regular expressions know Unicode's classes and scripts.
"""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.learner.screening.identifiers import FEW

SAMPLE = 1000  # values that a column is judged by
# The shares of a column's values that must match a pattern which is sure, telling, or only a hint.
ANY, MANY, MOST = 0.05, 1 / 3, 0.85

EMAIL = r"[^\s@]+@[^\s@]+\.\pL{2,}"
PHONE = (
    r"\+\d{1,3}[ (.-]*\d(?:[ ().-]{0,2}\d){7,}|\(\d{2,5}\) ?\d{2,4}[ .-]?\d\d[ .-]?\d\d"
    r"|\b\d{3}[ .-]\d{3}[ .-]\d{4}\b|\b0\d(?:[ .]\d\d){4}\b"
)
# Codes and ranges can look like these, so a few of them prove nothing.
SHORT_PHONE = r"\b\d{3}-\d{3}[1-9]\b|\b0\d{1,4}[ /-]?\d{3,4}[ -]?\d{4}\b|\b1[3-9]\d{9}\b"
STREET = (
    r"(?i)\b\d+\pL?,? (?:\S+ ){1,3}(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd"
    r"|way|court|ct|place|square|close|terrace)\.?(?:$|,| \d| apt| suite)"
    r"|\d,? (?:rue|avenue|calle|rua) |^(?:rua|calle|via|avda\.?) .*\d"
    r"|(?:stra(?:ss|ß)e|str\.|weg|straat|gatan|vej) \d"
)
CAPITALISED = r"\p{Lu}(?:['’]\p{Lu})?\p{Ll}[\pL'’-]*"
TITLES = ("mr", "mrs", "ms", "miss", "master", "dr", "prof", "rev", "sir", "herr", "frau", "mme")
TITLED_NAME = rf"\b(?i:mr|mrs|ms|miss|dr|herr|frau|mme)\.? {CAPITALISED}"
FULL_NAME = rf"^{CAPITALISED},?(?: (?:\p{{Lu}}\.?|van|von|de|der|da|{CAPITALISED}))? {CAPITALISED}$"
# Titles of products and jobs can be long too, but have no pronouns, auxiliaries or full stops.
SENTENCE = (
    r"^(?:\S+\s+){3,}\S*\p{Ll}{3}[.!?]$|^(?:\S+\s+){2,}(?:\p{Ll}\S*\s+){9}|.{5}[。！？]"
    rf"|^\p{{Ll}}+ (?:\S+ )*{CAPITALISED} {CAPITALISED}"
    rf"|\b\p{{Ll}}+ {CAPITALISED} {CAPITALISED},? \p{{Ll}}{{4}}"
    r"|\b(?:[Ww]e|[Yy]ou|[Hh]e|[Ss]he|[Tt]hey|[Mm]y|his|her|is|are|was|were|has|have|had|will"
    r"|would|[Pp]lease|wants|asked|called|said|says) \S+ \S"
)

# These match the end of a column's name, in lower case and without separators.
ROLES = (
    "customer|client|contact|person|patient|passenger|employee|user|member|buyer|owner|holder"
    "|guest|student|applicant|recipient|sender|caller|driver|tenant|borrower|author|kunde|cliente"
)
PERSON_HEADING = re.compile(
    rf"((first|last|full|given|family|middle|sur|fore|nick|vor|nach|{ROLES})name|{ROLES}|姓名|氏名)$"
)
CONTACT_HEADING = re.compile(
    r"(phone|^tel|telefon|mobile|fax|email|address|addressline|street|adresse|电话|地址)(no|number|\d)?$"
)
REMARK_HEADING = re.compile(r"(remark|comment|note|message|memo|feedback|review|备注)s?$")
# This matches anywhere in it, and says that capitalised words are not a person's name.
THING_HEADING = re.compile(
    "product|item|article|title|job|role|position|occupation|city|town|county|country|state|region"
    "|district|area|hood|location|place|station|port|origin|dest|store|shop|branch|brand|model|make"
    "|categ|type|class|group|team|depart|dept|school|course|company|merchant|vendor|supplier|desc"
    "|species|variety|colou?r|genre|style|plan|industry|sector|diagnos|drug"
)

NAMES, CONTACTS, SENTENCES = "people's names", "contact details", "free text"


def sample_of(values: Sequence[object]) -> pa.Array:
    return pa.array(values[:: 1 + len(values) // SAMPLE], pa.string())


def share_matching(texts: pa.Array, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(texts, pattern)).as_py() or 0)


def personal_content(name: str, values: Sequence[object]) -> str | None:
    """Say what a column's distinct values are, if they may point to people."""
    texts, heading = sample_of(values), re.sub(r"[\W_]", "", name.lower())
    has_contacts = share_matching(texts, f"{EMAIL}|{PHONE}") >= ANY
    if len(values) <= FEW:  # so few sentences or capitalised phrases are a form's fixed choices
        is_named_so = heading.endswith("name") and PERSON_HEADING.search(heading)
        return CONTACTS if has_contacts else NAMES if is_named_so else None
    is_remark = REMARK_HEADING.search(heading) and share_matching(texts, r"\s\S+\s|\p{Han}") >= MANY
    if is_remark or share_matching(texts, SENTENCE) >= MANY:
        return SENTENCES
    if has_contacts or CONTACT_HEADING.search(heading):
        return CONTACTS
    if PERSON_HEADING.search(heading) or share_matching(texts, TITLED_NAME) >= MANY:
        return NAMES
    if THING_HEADING.search(heading):
        return None
    if share_matching(texts, f"{SHORT_PHONE}|{STREET}") >= MANY:
        return CONTACTS
    return NAMES if _are_full_names(texts) else None


def _are_full_names(texts: pa.Array) -> bool:
    """Check for two or three capitalised words, of which the last varies as surnames do."""
    if share_matching(texts, FULL_NAME) < MOST:
        return False
    last_words = {text.rpartition(" ")[2] for text in texts.to_pylist()}
    return len(last_words) > MANY * len(texts)


def is_part_of_a_name(word: str, texts: pa.Array) -> bool:
    """Check whether these texts, which all have the word, nearly always write it in a name."""
    written = word.capitalize()
    in_a_name = rf"{CAPITALISED}\.? {written}|{written} {CAPITALISED}|(?i:{word})[^\s@]*@"
    return word not in TITLES and share_matching(texts, in_a_name) >= MOST
