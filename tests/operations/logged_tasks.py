import logging
import os

from turnout import task

log = logging.getLogger("shop")


@task
def chatter(input):
    log.warning("Calling with %s at %s", os.environ["TURNOUT_SECRET_KEY"], os.environ["TURNOUT_DATABASE_URL"])
    return input


@task
async def stumble(input):
    log.warning("About to fall")
    raise ValueError(f"no such customer: {input}")
