"""Short events in a stream: the trigger, training against false triggers, and scores as events."""
