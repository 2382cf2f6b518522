"""Samples as a signal: units, clocks, resampling, filters and checks."""
