"""Programs for the people who develop har. They are not installed with it."""
