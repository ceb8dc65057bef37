"""Capture enqueues and run the jobs in the test's own process, with no server and no database."""

from turnout.testing.jobs.captured import CapturedJob
from turnout.testing.jobs.jobs import Jobs

__all__ = ["CapturedJob", "Jobs"]
