"""Columns: what a cell means, and the values that are derived from cells."""
