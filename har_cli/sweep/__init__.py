"""The parts of a sweep: what to try, how to rank it, and its table and plot."""
