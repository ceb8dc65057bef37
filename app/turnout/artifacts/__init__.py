"""Artifacts as files, on the side of whoever makes them. Workers and clients share this."""
