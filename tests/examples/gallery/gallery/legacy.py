"""A job from before the project had Turnout."""

import os

import procrastinate

app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=os.environ["TURNOUT_DATABASE_URL"]))


@app.task(name="announce", queue="mail", retry=2)
def announce(name, width):
    return f"{name} is out, {width} wide."
