"""One self-contained HTML page on an artifact and what it was made from."""
