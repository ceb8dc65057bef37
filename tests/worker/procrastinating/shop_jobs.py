import builtins
import functools
from pathlib import Path
from uuid import UUID

import procrastinate
from procrastinate import BaseRetryStrategy, RetryDecision, RetryStrategy
from shop_app import app

mail = procrastinate.Blueprint()


@mail.task(queue="mail", priority=7, aliases=["old_send"], lock="smtp")
async def send(to, subject="Hello"):
    """Send a mail."""
    return f"{subject}, {to}"


app.add_tasks_from(mail, namespace="mail")


@app.task
def find(id: UUID):
    return {"to": f"{type(id).__name__} {id}"}


@app.periodic(cron="0 0 1 1 *")
@app.task(name="tidy")
def tidy(timestamp=0):
    return object()


def with_session(function):
    return functools.wraps(function)(lambda **kwargs: function("session", **kwargs))


@app.task(name="decorated")
@with_session
def decorated(session, n):
    return [session, n]


def own_middleware(call_next, context, worker):
    context.additional_context["through"].append("own")
    return call_next()


@app.task(name="look", pass_context=True, retry=True, task_middleware=[own_middleware])
def look(context, ctx):
    context.additional_context["turnout"].log(context.job.id)
    if context.job.attempts < 4:
        raise OSError
    extra = context.additional_context
    return [
        context.task.name,
        context.job.task_kwargs,
        context.should_abort(),
        extra["region"],
        extra["through"],
    ]


@app.task(name="picky", retry=RetryStrategy(max_attempts=2, retry_exceptions=[OSError]))
def picky(error):
    raise procrastinate.exceptions.JobAborted if error == "abort" else getattr(builtins, error)


@app.task(name="patient", retry=RetryStrategy(wait=1000, exponential_wait=500))
def patient():
    raise OSError


class UpToArgument(BaseRetryStrategy):
    def get_retry_decision(self, *, exception, job):
        return RetryDecision() if job.attempts < job.task_kwargs["retries"] else None


@app.task(name="custom", retry=UpToArgument())
async def custom(retries=None):
    raise OSError


@app.task(name="record")
def record(line):
    with Path("recorded").open("a") as file:
        file.write(f"{line}\n")


@app.task(name="fan_out")
def fan_out(count):
    return [record.defer(line="sync") for _ in range(count)]


@app.task(name="fan_out_async")
async def fan_out_async(count):
    return [await record.defer_async(line="async") for _ in range(count)]
