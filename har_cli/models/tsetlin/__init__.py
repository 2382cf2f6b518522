"""The convolutional Tsetlin machine. Only training with the native engine imports Numba."""
