"""Run workflows on the real engine with scripted answers and virtual time, with no database or model."""

from turnout.testing.cases import Case, cases
from turnout.testing.player import Result
from turnout.testing.runner import run
from turnout.testing.scripts import CaseFailed, Step

__all__ = ["Case", "CaseFailed", "Result", "Step", "cases", "run"]
