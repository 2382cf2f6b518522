"""Where files come from, and what their paths say: the catalogue, downloads, archives and folders."""
