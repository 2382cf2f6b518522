"""Incremental learning (iKAN): an encoder for each task, under one classifier that they share."""
