"""Run workflows on the real engine with scripted answers and virtual time, with no database or model."""

from turnout.testing.answers import CaseFailed, Step
from turnout.testing.cases import Case, cases
from turnout.testing.player import Result
from turnout.testing.runner import run

__all__ = ["Case", "CaseFailed", "Result", "Step", "cases", "run"]
