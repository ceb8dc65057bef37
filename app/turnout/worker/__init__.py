"""`turnout worker`: the Procrastinate app, and the runners for script, task and http nodes."""
