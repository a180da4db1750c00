"""Sizes past which input is refused. docs/reference/input.md states them."""

COLUMNS = 20_000
CLASSES = 1_000
CELL_CHARACTERS = 1_000_000
# Compressed text is unpacked in memory, so a small file must not be able to fill it.
UNPACKED_BYTES = 2**30
WORKBOOK_CELLS = 50_000_000
EMPTY_WORKBOOK_CELLS = 5_000_000  # and 10 more for each filled one
FORMULA_OPERATORS = 30
FORMULA_NESTING = 6  # of brackets
POLICY_BYTES = 2 * 2**20
POLICY_RULES = 2_000  # once each OR is spelt out
RULE_FILE_BYTES = 64 * 2**20
RULE_FILE_NESTING = 20
