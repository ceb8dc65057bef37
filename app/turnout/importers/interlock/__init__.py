"""Interlock's exports and bundles, as Turnout workflows that behave the same way."""

from turnout.importers.interlock.formats import is_interlock
from turnout.importers.interlock.library import convert

__all__ = ["convert", "is_interlock"]
