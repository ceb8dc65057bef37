"""Artifacts and archives as files. Servers, workers and clients share this."""
