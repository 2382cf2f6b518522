"""Explanations of a KAN. `findings` and `pictures` need no torch, so that another process can draw."""
