import threading
import time

from asgiref.sync import sync_to_async
from django.db import connection, transaction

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
