"""A captured job costs the same, however many others wait."""

import pytest

from tests.support.lines import counting_lines
from turnout import task, tasks
from turnout.testing.jobs import Jobs


@pytest.mark.parametrize("options", [{}, {"delay": "1h"}])
def test_a_job_takes_no_more_work_among_many(options, monkeypatch):
    monkeypatch.setattr(tasks, "_registry", {})

    @task
    def echo(number):
        return number

    def lines_for_each(count):
        with Jobs() as jobs, counting_lines() as lines:
            echo.using(**options).enqueue_many(range(count))
            assert [job.output for job in jobs.run()] == list(range(count))
        return lines.total() / count

    lines_for_each(1)
    few = lines_for_each(10)
    assert lines_for_each(200) < 1.05 * few
