"""The HTML pages: for signing off rules, for approving a change, and for a later review."""
