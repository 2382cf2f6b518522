"""Talking to boards, real and virtual: the protocol, flashing, benchmarks, energy and live data."""
