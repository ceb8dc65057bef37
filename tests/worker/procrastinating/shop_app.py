"""A Procrastinate app that knows nothing of Turnout."""

import os

import procrastinate


def note_the_call(call_next, context, worker):
    context.additional_context["through"] = ["worker-wide"]
    return call_next()


async def around_every_job(call_next, context, worker):
    return await call_next()


app = procrastinate.App(
    connector=procrastinate.PsycopgConnector(conninfo=os.environ["SHOP_DATABASE"], min_size=1, max_size=1),
    import_paths=["shop_jobs"],
    worker_defaults={
        "additional_context": {"region": "eu"},
        "task_middleware": [note_the_call],
        "worker_middleware": [around_every_job],
    },
)
