"""Contracts: JSON Schemas that are checked when published, and never fetch a reference."""

from turnout.definition.contracts.contract import Contract
from turnout.definition.contracts.outcomes import with_outcomes
from turnout.definition.contracts.soundness import schema_faults

__all__ = ["Contract", "schema_faults", "with_outcomes"]
