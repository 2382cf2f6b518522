"""Training against false triggers, for every family."""
