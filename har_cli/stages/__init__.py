"""The public Python interface: one module a verb, with one function of the same name."""
