"""Classes that a model was not trained on: described, enrolled from a few windows, or unknown."""
