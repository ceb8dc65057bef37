"""`turnout worker`: the Procrastinate app, and the runners for script and task nodes."""
