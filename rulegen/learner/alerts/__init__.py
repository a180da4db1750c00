"""Choose the few rules that catch the most, within a budget or above a precision."""
