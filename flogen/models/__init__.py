"""Encoders, decoders and the surrogate that joins them. Nothing here knows any file."""
