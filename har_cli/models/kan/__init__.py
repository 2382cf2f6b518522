"""TinyKAN-HAR: layers that are a linear mix followed by one learned spline a neuron."""
