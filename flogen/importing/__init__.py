"""From solver output to a series database."""
