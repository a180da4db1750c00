"""Cells to a typed, encoded table."""
