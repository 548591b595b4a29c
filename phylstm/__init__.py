"""A magnet's field from its current."""
