"""The background loops of every server and worker."""
