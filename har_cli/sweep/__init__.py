"""Choosing among models: sweeps over a grid, searches within a budget, and comparisons of finished runs."""
