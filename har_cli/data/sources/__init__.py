"""Where public data sets come from: the catalogue, downloads and archives."""
