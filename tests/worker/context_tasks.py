from contextvars import ContextVar

from turnout import task

tenant = ContextVar("tenant", default=None)


@task
async def swap_tenant(input):
    found = tenant.get()
    tenant.set("first")
    return found
