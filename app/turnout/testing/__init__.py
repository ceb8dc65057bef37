"""Run workflows on the real engine with scripted answers and virtual time, with no database or model."""

from turnout.testing.checking import Case, cases
from turnout.testing.playing import Result
from turnout.testing.running import run
from turnout.testing.scripts import CaseFailed, Step

__all__ = ["Case", "CaseFailed", "Result", "Step", "cases", "run"]
