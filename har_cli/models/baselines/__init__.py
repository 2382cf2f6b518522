"""The models that TinyKAN-HAR is compared with (§4.1)."""
