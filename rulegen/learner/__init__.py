"""From counts to a tree or an ordered list."""
