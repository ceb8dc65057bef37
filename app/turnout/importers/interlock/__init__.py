"""Interlock's exports and bundles, as Turnout workflows that behave the same way."""

from turnout.importers.interlock.formats import is_interlock
from turnout.importers.interlock.library import Conversion, convert

__all__ = ["Conversion", "convert", "is_interlock"]
