"""From a dataset to a tree or an ordered list. `learn.py` is the way in."""
