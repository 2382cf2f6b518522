"""Short events in a stream: their triggers, and scores as events."""
