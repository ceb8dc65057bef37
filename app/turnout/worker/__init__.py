"""`turnout worker`: the Procrastinate app, and the runners for script, task, http and cell nodes."""
