"""Explanations of a Tsetlin machine, whose clauses can be read as rules."""
