"""The version of rulegen. Asking the installed package for it would slow every start."""

__version__ = "0.4.0"
