"""Tasks of a user's own Procrastinate app, run as Turnout's."""
