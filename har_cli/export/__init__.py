"""From an integer program to C sources, and from those to a firmware image."""
