"""What the workbench shows of the table's columns, and its form for learning again."""
