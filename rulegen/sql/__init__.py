"""SQL dialects, and conditions as SQL. Both the SQL target and `db` write with these."""
