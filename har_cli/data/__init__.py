"""Recordings in, labelled windows out."""
