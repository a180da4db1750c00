"""Type rows into a workbook's sheet Try, and let LibreOffice calculate it."""

import subprocess
from pathlib import Path

import openpyxl
from helpers import need
from openpyxl.formula.translate import Translator

from rulegen.emit.records import field_type, typed_cell
from rulegen.report.workbook import _fits, as_cell


def type_over(path, rule_set, rows):
    """Gives the rows that a sheet can hold. The first row's formulas are filled down."""
    book = openpyxl.load_workbook(path)
    sheet, kept = book["Try"], []
    formulas = [(cell.value, cell.coordinate) for cell in sheet[2][len(rule_set.inputs) :]]
    fillers = [Translator(*own) for own in formulas]
    sheet.delete_rows(2, sheet.max_row)
    for row in rows:
        cells = [
            as_cell(typed_cell(own, rule_set, row[own.name]), field_type(own, rule_set))
            for own in rule_set.inputs
        ]
        if all(map(_fits, cells)) and not any("\r" in str(cell) for cell in cells):
            kept.append(row)
            for j, cell in enumerate(cells, 1):
                if isinstance(cell, str):
                    sheet.cell(
                        len(kept) + 1, j, f" {cell}  " if len(kept) % 2 else cell
                    ).data_type = "s"
                else:
                    sheet.cell(len(kept) + 1, j, cell)
            for j, filler in enumerate(fillers, len(cells) + 1):
                sheet.cell(len(kept) + 1, j, filler.translate_formula(row_delta=len(kept) - 1))
    book.save(path)
    return kept


def recalculated(paths):
    """For each workbook, the rule id and the answer of each row."""
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    command = [need("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", "done"]
    subprocess.run([*command, *paths], check=True, capture_output=True)
    found = {}
    for path in paths:
        headings, *rows = openpyxl.load_workbook(f"done/{path}", data_only=True)["Try"].values
        j = headings.index("prediction")
        found[path] = [(row[j + 1], row[j]) for row in rows]
    return found
