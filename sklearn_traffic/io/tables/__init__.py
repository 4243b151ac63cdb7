"""Finding the table in text, and reading its stamps and numbers."""
