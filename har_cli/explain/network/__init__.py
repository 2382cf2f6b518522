"""Explanations of a network, whatever its encoder and head."""
