"""The rules themselves, as a tree or an ordered list. They alone decide the answers."""
