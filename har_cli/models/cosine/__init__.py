"""The cosine head: a trained network, and classes that it was not trained on."""
