"""The claim loop for workers outside Turnout."""

from turnout.agents.agent import Agent
from turnout.agents.handlers import Assignment
from turnout.agents.outcomes import Result, WorkFailed

__all__ = ["Agent", "Assignment", "Result", "WorkFailed"]
