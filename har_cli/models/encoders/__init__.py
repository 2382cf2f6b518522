"""Encoders turn a window into a feature vector. Any of them goes under any head."""
