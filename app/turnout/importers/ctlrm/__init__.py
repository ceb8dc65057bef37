"""ctlrm's workflow templates, as Turnout workflows."""

from turnout.importers.ctlrm.formats import is_ctlrm
from turnout.importers.ctlrm.graph import convert

__all__ = ["convert", "is_ctlrm"]
