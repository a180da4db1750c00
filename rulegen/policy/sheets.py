"""The clauses of a decision table, as people type it or as rulegen writes it."""

import re
from contextlib import suppress
from dataclasses import replace

from rulegen.errors import RulegenError, note, quoted, suggest
from rulegen.formats.raw import Raw
from rulegen.learner.data.dataset import MemoryDataset
from rulegen.model import limits
from rulegen.model.columns.column import (
    BOOLEANS,
    DASHES,
    NUMBER,
    Column,
    Label,
    as_text,
    loosely,
    matching,
    show,
)
from rulegen.model.language.notation import FormulaParser, column_for, unescaped
from rulegen.model.language.words import name_of, word
from rulegen.model.outcomes.classes import same_number
from rulegen.model.predicates.conditions import Condition
from rulegen.model.rules.rule import DecisionList
from rulegen.model.ruleset import RuleSet
from rulegen.policy.logic import ALWAYS, Clause, Logic, TooManyRules, Ways, is_missing
from rulegen.revise.parser import Parser

ANY = ("", "*", *DASHES)
ROLES = {"name": "name", "note": "note", "notes": "note", "comment": "note", "order": "order"}
ROLES |= dict.fromkeys(("rule", "id", "#", "no", "no."), "id")
SIGN = r"<=|>=|<>|!=|=<|=>|==?|[<>≤≥≠]"
RANGE = re.compile(r"(.+?)\s*(?:\.\.\.?|…|\bto\b|–)\s*(.+)|(\d[\d.,]*)\s*-\s*(\d[\d.,]*)")
SAID = re.compile(r"(?i)(is|in\s*\(|not\s+in\s*\(|contains|starts|ends|equals|exactly|does|from)")


def _text(cell: object) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"""(^|(?<=;))'(?=[\s"]*[=+\-@＝＋－＠])|^'(?=\d[-/\d]*$)""", "", as_text(cell))


class SheetPolicy:
    def __init__(self, sheet: Raw, target: str, data: Raw) -> None:
        if len(sheet) > limits.POLICY_RULES + 1:
            raise RulegenError(f"{sheet.name} is over the limit of {limits.POLICY_RULES:,} rules.")
        self.sheet, self._data = sheet, data
        self._names = [name for name in data.names if name != target]
        self.headings = [_text(name) for name in sheet.names]
        self.cells = [list(map(_text, own.to_pylist())) for _, own in sheet.originals]
        self._is_own = self.headings[:2] == ["rule", "order"]
        self.roles = self._roles(target)
        tested = (self.headings[j] for j, role in enumerate(self.roles) if role == "test")
        self.inputs = list(dict.fromkeys(name for text in tested for name in self._named_in(text)))

    def _named_in(self, heading: str) -> list[str]:
        inside = (name for name in self._names if loosely(name) in loosely(unescaped(heading)))
        return matching(heading, self._names) or list(inside)

    def _roles(self, target: str) -> list[str]:
        places = [j for j, own in enumerate(self.headings) if loosely(own) == "then"]
        named = [j for j, own in enumerate(self.headings) if matching(own, [target])]
        places = (named or places) if self._is_own else (places or named)
        if not places:
            raise RulegenError(
                f"{self.sheet.name} has no column of answers. Head it Then, or {quoted(target)}."
                " To learn from a table, leave out --data."
            )
        answer, found = places[-1], []
        for j, heading in enumerate(self.headings):
            role, is_input = ROLES.get(loosely(heading)), matching(heading, self._names)
            if j == answer:
                found.append("then")
            elif self._is_own:  # whose figures follow the answer
                found.append("test" if 2 <= j < answer else role or "figure")
            elif not (heading or any(self.cells[j])):
                found.append("figure")
            else:
                is_tested = is_input and (
                    role not in ("name", "note")
                    or role in found
                    or self._holds_values(j, is_input[0])
                )
                found.append("test" if is_tested else role or "test")
        return found

    def _holds_values(self, j: int, name: str) -> bool:
        """A heading such as Name may be that of an input too."""
        values = {as_text(own).casefold() for own in self._data.cells[name].unique().to_pylist()}
        parts = (part.strip() for cell in self.cells[j] for part in [cell, *cell.split(",")])
        test = re.compile(rf"(?i)({re.escape(name)}\s*)?(contains |(starts|ends) with |[=≠])")
        return any(part and (part.casefold() in values or test.match(part)) for part in parts)

    def clauses(self, dataset: MemoryDataset, columns: dict[str, Column]) -> list[Clause]:
        """Derived values are added to `columns`."""
        columns |= {name: replace(own, seen=dataset.seen(name)) for name, own in columns.items()}
        self._columns, self._outcome, self._logic = columns, dataset.outcome, Logic(columns)
        places = [j for j, role in enumerate(self.roles) if role == "test"]
        tested = {j: self._column(self.headings[j]) for j in places if any(self.cells[j])}
        by_role = dict(zip(self.roles, self.cells))
        if not all(
            re.fullmatch(r"(?i)[a-z#]{0,4} ?\d*[a-z.]*", own) for own in by_role.get("id", ())
        ):
            by_role.setdefault("name", by_role["id"])
        found, answers = [], self._answers(by_role["then"])
        for row in self._in_order(by_role.get("order")):
            try:
                ways = self._logic.all_of(self._cell(j, row, own) for j, own in tested.items())
            except TooManyRules:
                raise self._error(
                    row, f"over the limit of {limits.POLICY_RULES:,} rules."
                ) from None
            if not ways:
                ways = [(Condition.among(next(iter(tested.values())).name, ()),)]
            name, text = (by_role[key][row] if key in by_role else "" for key in ("name", "note"))
            origin = f"{self.sheet.unit} {self.sheet.lines[row]}"
            found.append(Clause(ways, answers[row], origin, name, text))
        self._check_default(found)
        return found

    def _error(self, row: int, problem: str) -> RulegenError:
        return RulegenError(f"{self.sheet.where(row)}: {problem}")

    def _in_order(self, order: list[str] | None) -> list[int]:
        rows = [row for row in range(len(self.sheet)) if any(own[row] for own in self.cells)]
        for row in rows if order else ():
            if order and not NUMBER.fullmatch(order[row]):
                raise self._error(row, "its order must be a number.")
        return sorted(rows, key=lambda row: float(order[row])) if order else rows

    def _check_default(self, clauses: list[Clause]) -> None:
        is_open = [own.ways == ALWAYS for own in clauses]
        if not any(is_open):
            raise RulegenError(
                f"{self.sheet.name}: every row needs an answer, so end it with a rule that has no"
                " conditions."
            )
        first = is_open.index(True)
        if not all(is_open[first:]) or (is_open[first + 1 :] and not self._is_own):
            raise RulegenError(
                f"{self.sheet.name}, {clauses[first].origin}: this rule has no conditions, so none"
                " below it could fire. Move it to the end."
            )

    def _answers(self, texts: list[str]) -> list[Label]:
        """Classes, where they all are; else numbers, where they all are; else text."""
        for row, text in enumerate(texts):
            if not text and any(own[row] for own in self.cells):
                raise self._error(row, "this rule has no answer. Give it one.")
        texts = [
            unescaped(text) if self._is_own and text not in self._outcome.classes else text
            for text in texts
        ]
        classes: dict[str, Label] = {}
        for text in filter(None, texts):
            for label in self._outcome.classes:
                if isinstance(label, bool):
                    classes |= {text: label} if BOOLEANS.get(text.lower()) == label else {}
                elif text == show(label) or (
                    not isinstance(label, str) and same_number(text, label)
                ):
                    classes[text] = label
        if all(text in classes for text in filter(None, texts)):
            return [classes.get(text, "") for text in texts]
        if self._outcome.answer_type is not str and all(map(NUMBER.fullmatch, filter(None, texts))):
            return [float(text or 0) for text in texts]
        return list(texts)

    def _column(self, heading: str) -> Column:
        if found := matching(heading, list(self._columns)) or matching(
            unescaped(heading), list(self._columns)
        ):
            return self._columns[found[0]]
        if not self._named_in(heading):
            raise RulegenError(
                f"{self.sheet.name}: the table has no column {quoted(heading)}."
                f" {suggest(heading, self._names)}"
            )
        where = f"{self.sheet.name}, heading"
        with suppress(RulegenError):
            formula = FormulaParser(heading, self._columns, where).formula()
            column = column_for(formula, self._columns, "aside")
            return self._columns.setdefault(column.name, column)
        name, _, text = heading.partition(" = ")
        formula = FormulaParser(text or heading, self._columns, where).formula()
        return self._columns.setdefault(name, Column.derived(name, formula, "aside"))

    def _cell(self, j: int, row: int, column: Column) -> Ways:
        text, known = self.cells[j][row], column.seen.values if column.seen else ()
        where = f"{self.sheet.where(row)}, {quoted(self.headings[j])}"
        if text in ANY and text in known:
            raise RulegenError(
                f"{where}: {text} is a value too. Write = {text}, or leave it empty."
            )
        if text in ANY or (text.lower() == "any" and not matching(text, known)):
            return ALWAYS
        if text in known and not self._is_own:
            return self._logic.of(Condition.among(column.name, [text]))
        if self._is_own or re.search(
            rf"(?i)(?<!\w){re.escape(name_of(column))}\s*({SIGN}|\s)", text
        ):
            try:
                return self._parsed(text, where)
            except RulegenError:
                if self._is_own or column.kind != "nominal":
                    raise
        if column.kind == "boolean" and column.formula and SAID.match(text) is None:
            text = {"yes": "true", "no": "false"}.get(text.lower(), text)
        if SAID.match(text) and re.match(r"(?i)\w+[\s(]", text):
            return self._parsed(f"{name_of(column)} {text}", where)
        read = self._numbers if column.is_ordered else self._values
        return read(text, column, where)

    def _parsed(self, text: str, where: str) -> Ways:
        rule_set = RuleSet(
            columns=tuple(self._columns.values()), body=DecisionList((), ()), outcome=self._outcome
        )
        parser = Parser(text, rule_set, where)
        when = parser.conditions()
        parser.need("$", "the end")
        self._columns.update(parser.found)
        return self._logic.either([[when]])

    def _values(self, text: str, column: Column, where: str) -> Ways:
        sign = re.match(r"(?i)(not\s+|<>|!=|≠)|==?", text)
        known, text = (
            column.seen.values if column.seen else (),
            text[sign.end() if sign else 0 :].strip(),
        )
        parts = (
            [text] if text in known else re.findall(r'"[^"]*"|[^\s,;|](?:(?!\s+or\s)[^,;|])*', text)
        )
        ways = []
        for part in (re.sub(r"^or\s+", "", own).strip().strip('"') for own in parts):
            alike = [own for own in known if own.casefold() == part.casefold()]
            if not alike and part.lower() in ("missing", "blank", "null"):
                ways.append(self._logic.of(is_missing(column.name)))
                continue
            if known and not alike:
                note(f"{where}: no row has {quoted(part)}. {suggest(part, known)}")
            value = alike[0] if len(alike) == 1 else part
            ways.append(self._parsed(f"{name_of(column)} = {word(value)}", where))
        found = self._logic.either(ways)
        if sign and sign[1]:
            return self._logic.both(
                self._logic.of(Condition(column.name)), self._logic.opposite(found)
            )
        return found

    def _numbers(self, text: str, column: Column, where: str) -> Ways:
        def compared(sign: str, bound: str) -> Ways:
            if sign in ("<>", "!=", "≠"):
                return compared("<", bound) + compared(">", bound)
            if self.sheet.delimiter == ";" and re.fullmatch(
                r"-?[1-9]\d{0,2}\.\d{3}", bound.strip()
            ):
                raise RulegenError(
                    f"{where}: the point in {bound} may part thousands or decimals. Leave it out,"
                    " or add a 0 at the end."
                )
            sign = {"=<": "<=", "=>": ">="}.get(sign, sign)
            return self._parsed(f"{name_of(column)} {sign} {_bound(bound, column, where)}", where)

        def part(own: str) -> Ways:
            if own.lower() in ("missing", "blank", "null"):
                return self._logic.of(is_missing(column.name))
            if found := re.fullmatch(rf"({SIGN})\s*(.+)", own):
                return compared(found[1], found[2])
            if found := RANGE.fullmatch(own):
                low, high = filter(None, found.groups())
                if ways := self._logic.both(compared(">=", low), compared("<=", high)):
                    return ways
                raise RulegenError(
                    f"{where}: nothing is in {quoted(own)}. Put the lower end first."
                )
            return compared(">=", own[:-1]) if own.endswith("+") else compared("=", own)

        alternatives = re.split(r"(?i)\s*(?:,\s|;|\bor\b)\s*", text)
        if re.fullmatch(r"[>≥][^<≤]*[,;]\s*[<≤].*", text):
            raise RulegenError(f"{where}: join the parts of {quoted(text)} with 'and' or 'or'.")
        return self._logic.either(
            self._logic.all_of(map(part, re.split(r"(?i)\s*(?:\band\b|&)\s*", own)))
            for own in alternatives
        )


def _bound(text: str, column: Column, where: str) -> str:
    """Plain, or as the table spells its cells."""
    text, spelling = text.strip(), column.spelling
    is_grouped = "." in spelling.thousands and re.fullmatch(r"\d{1,3}\.\d{3}", text)
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text) or (NUMBER.fullmatch(text) and not is_grouped):
        return text
    with suppress(RulegenError):
        if ":" not in text and (value := column.read(text)) is not None:
            return show(value)
    wanted = "2024-03-31" if column.kind == "date" else "1500.5"
    raise RulegenError(f"{where}: cannot read {quoted(text)}. Write it as in {wanted}.")
