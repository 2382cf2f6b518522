"""iKAN: one frozen encoder a task, and one classifier that learns them in turn."""
