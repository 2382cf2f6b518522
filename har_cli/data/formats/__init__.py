"""Files as recordings: tables in any container, particular apps' exports, labels and published sets."""
