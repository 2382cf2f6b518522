"""Files into recordings: `published` for the catalogue's sets, `own` for everything that users save."""
