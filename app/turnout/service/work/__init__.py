"""Finding, claiming and finishing work."""
