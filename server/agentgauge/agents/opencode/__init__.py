"""opencode: sessions in a SQLite database, or in the JSON files that came before it."""
