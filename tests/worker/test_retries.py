"""`retry_on`, `Fatal`, `Retry` and `WorkFailed` in tasks."""

from datetime import datetime
from pathlib import Path

import pytest

from tests.support.waiting import wait_until
from tests.worker.site import Site
from turnout import Invalid, Retry, limits
from turnout.tasks import Task


def test_a_task_says_what_is_retried(cluster):
    site = Site(cluster, tasks=Path(__file__).with_name("retrying_tasks.py"))
    expected = {
        ("give_up", "fatal"): (1, "Fatal: declined"),
        ("give_up", "work_failed"): (1, "WorkFailed: declined"),
        ("picky", "ConnectionError"): (3, "ConnectionError"),
        ("picky", "KeyError"): (1, "KeyError"),
        ("in_a_group", "ConnectionError"): (4, "ExceptionGroup"),
        ("in_a_group", "KeyError"): (1, "ExceptionGroup"),
        ("in_a_group", "Fatal"): (1, "ExceptionGroup"),
        ("ask", 9): (limits.DEFAULT_ATTEMPTS, "Retry: not ready"),
        ("ask_despite_the_rule", None): (2, "Retry: Another attempt was asked for."),
        ("ask_badly", None): (1, "WorkFailed: busy"),
        ("slow", None): (1, "The attempt took longer"),
        ("slow_and_safe", None): (4, "The attempt took longer"),
        ("crash", None): (1, "The task's process exited with code 3"),
    }
    runs = {case: site.client.start(task=case[0], input=case[1]).id for case in expected}
    later = site.client.start(task="ask_later").id
    assert site.result(site.client.start(task="ask", input=3).id) == 3
    for case, (attempts, message) in expected.items():
        assert site.ended(runs[case]).error.message.startswith(message), case
        assert len(site.attempts(runs[case])) == attempts, case
    assert site.ended(runs["slow", None]).in_doubt
    assert '"soon" is not a duration' in next(site.client.steps(runs["ask_badly", None])).attempts[0].log

    wait_until(lambda: site.attempts(later) == ["task_error"])
    assert next(site.client.steps(later)).attempts[0].status == "uncounted"
    failed = next(event for event in site.client.history(later) if event.type == "attempt.failed")
    assert round((datetime.fromisoformat(failed.data["retry_at"]) - failed.at).total_seconds()) == 7200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"retry_on": []}, "one or more classes of exception"),
        ({"retry_on": ["KeyError"]}, "one or more classes of exception"),
        ({"retry_on": KeyError()}, "one or more classes of exception"),
        ({"retry_on": KeyError, "retry": 1}, "more than one attempt"),
        ({"retry": limits.ATTEMPTS + 1}, "retry.attempts"),
        ({"retry": Retry(after="3s")}, "retry takes a number of attempts"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(Invalid, match=message):
        Task("job", lambda: None, options)


def test_a_bad_delay_is_refused_where_it_is_written():
    with pytest.raises(ValueError, match='"soon" is not a duration'):
        Retry(after="soon")
