"""The project's own tests, for Django's runner and for pytest-django. The last one starts a worker."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta

from asgiref.sync import sync_to_async
from django.db import connection, transaction
from django.test import TestCase, TransactionTestCase, tag
from django.utils import timezone

from notes.elsewhere import shout
from notes.framework import default_task_backend, exceptions
from notes.models import Note
from notes.tasks import add, return_what_cannot_be_stored, second_time, write


def runs():
    with connection.cursor() as cursor:
        cursor.execute("SELECT id::text FROM turnout.runs ORDER BY id")
        return [id for (id,) in cursor.fetchall()]


class InATransaction(TestCase):
    def test_an_enqueue_joins_it(self):
        kept = write.enqueue("kept")
        with suppress(ValueError), transaction.atomic():
            write.enqueue("rolled back")
            raise ValueError
        assert runs() == [kept.id]

    async def test_so_does_an_async_view_s(self):
        response = await self.async_client.get("/async")
        assert await sync_to_async(runs)() == [response.text]

    def test_a_job_can_be_read_in_it(self):
        result = add.using(priority=7, queue_name="mail").enqueue(1, b=2)
        assert default_task_backend.get_result(result.id) == result
        for id in ("nonsense", result.id[:-4] + "0000", write.enqueue("no task of Django's").id):
            with self.assertRaises(exceptions.TaskResultDoesNotExist):
                add.get_result(id)


class Committing(TransactionTestCase):
    def test_a_failed_request_leaves_no_job(self):
        connection.settings_dict["ATOMIC_REQUESTS"] = True
        self.addCleanup(connection.settings_dict.update, ATOMIC_REQUESTS=False)
        with self.assertRaises(ValueError):
            self.client.get("/failing")
        assert runs() == []

    def test_each_test_starts_with_no_jobs(self):
        job = write.enqueue("left behind")
        assert runs() == [job.id]
        assert job.cancel()

    test_and_so_does_the_next = test_each_test_starts_with_no_jobs


def finished(result):
    for _ in range(2000):
        if result.is_finished:
            return result
        time.sleep(0.02)
        result.refresh()
    raise TimeoutError(result)


@tag("worker")
class WithAWorker(TransactionTestCase):
    def start_worker(self):
        command = [sys.executable, "manage.py", "turnout", "worker", "--concurrency=1"]
        database = {"DB_NAME": connection.settings_dict["NAME"], "TURNOUT_DIRECT_DATABASE_URL": ""}
        worker = subprocess.Popen(command, env=os.environ | database)
        self.addCleanup(worker.wait)
        self.addCleanup(worker.terminate)

    def test_django_s_tasks(self):
        later = add.using(run_after=timezone.now() + timedelta(hours=1)).enqueue(0)
        low, high = add.enqueue(1, b=2), add.using(priority=9).enqueue(3)
        retried, failing = second_time.enqueue("a", "b"), return_what_cannot_be_stored.enqueue()
        loud, job = shout.enqueue("hi"), write.enqueue("by a job")
        self.start_worker()

        assert (finished(low).return_value, finished(high).return_value) == (3, 3)
        assert high.enqueued_at < high.started_at < low.started_at < low.finished_at
        assert finished(loud).return_value == "HI"
        assert finished(retried).return_value == {"id": retried.id, "words": ["a", "b"], "notes": True}
        assert retried.attempts == 2 and [error.exception_class for error in retried.errors] == [KeyError]
        assert 'raise KeyError("not yet")' in retried.errors[0].traceback
        assert finished(failing).status == "FAILED" and failing.errors[-1].exception_class is TypeError
        notes = Note.objects.filter(text__startswith=retried.id).order_by("pk")
        assert [note.text.split(" ", 1)[1] for note in notes] == [
            "task_enqueued READY",
            *("task_started RUNNING", "task_finished FAILED"),
            *("task_started RUNNING", "task_finished SUCCESSFUL"),
        ]
        assert add.get_result(later.id).status == "READY"
        assert Note.objects.get(pk=job.result(timeout=40)).text == "by a job"
