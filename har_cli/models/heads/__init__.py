"""Heads turn an encoder's features into class scores."""
