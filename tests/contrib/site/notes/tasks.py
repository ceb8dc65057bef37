import threading
import time

from asgiref.sync import sync_to_async
from django.db import connection, transaction

from notes.framework import django_task, signals
from notes.models import Note
from turnout import task


def _backend():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return cursor.fetchone()[0]


@task
def backend() -> int:
    return _backend()


@task
async def async_backend() -> int:
    return await sync_to_async(_backend)()


@task
def write(text: str) -> int:
    return Note.objects.create(text=text).pk


@task
def pass_on() -> str:
    return backend.enqueue().id


@task
def leave_a_transaction_open():
    transaction.atomic().__enter__()
    Note.objects.create(text="never committed")


_together = threading.Barrier(4)


@task
async def meet() -> int:
    """Ends only if four of these are in `sync_to_async` at once."""
    return await sync_to_async(_together.wait)(20)


@task(timeout="0.2s")
async def hang():
    await sync_to_async(time.sleep)(600)


@django_task
def add(a, b=0):
    return a + b


@django_task(takes_context=True)
async def second_time(context, *words):
    if context.attempt == 1:
        raise KeyError("not yet")
    return {"id": context.task_result.id, "words": words, "notes": await Note.objects.acount() >= 0}


@django_task
def return_what_cannot_be_stored():
    return object()


def note_signal(signal, task_result, **_):
    name = next(name for name, each in vars(signals).items() if each is signal)
    Note.objects.create(text=f"{task_result.id} {name} {task_result.status}")


for each in (signals.task_enqueued, signals.task_started, signals.task_finished):
    each.connect(note_signal)
