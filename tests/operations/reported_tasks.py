"""Tasks of a project that has called `sentry_sdk.init()`, and nothing more."""

import asyncio
import logging
import os
import threading
import time

import sentry_sdk
from sentry_sdk.integrations.logging import LoggingIntegration

from turnout import Retry, task

# Version 2 of the SDK has this integration by default.
logged = [LoggingIntegration(event_level=logging.ERROR)] if os.environ.get("EVENTS_FROM_LOGS") else []
sentry_sdk.init(integrations=logged, auto_enabling_integrations=False)
sentry_sdk.set_tag("site", "shop")
together = threading.Barrier(4)


def leave_marks(name):
    sentry_sdk.set_tag("customer", name)
    sentry_sdk.add_breadcrumb(category="shop", message=name)


@task
def charge(name):
    leave_marks(name)
    together.wait()
    raise ValueError(name)


@task
async def refund(name):
    leave_marks(name)
    await asyncio.to_thread(together.wait)
    raise ValueError(name)


@task(process=True)
def alone(name):
    leave_marks(name)
    raise ValueError(name)


@task
def later(_, ctx):
    if ctx.attempt == 1:
        raise Retry(after=0)


@task(timeout=0.2)
def slow(_, ctx):
    while not ctx.cancelled:
        time.sleep(0.01)
    raise RuntimeError("stopped")


@task
def crash():
    os._exit(3)


@task
def misfit() -> int:
    return "no"


@task
def never():
    raise Retry(after=0)
