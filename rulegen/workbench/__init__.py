"""The workbench: a table in memory, the steps that shape its rules, and their page."""
