"""What the workbench shows of ordered rules, and of an edit before it is applied."""
