"""Harnesses often send a value as its JSON text. Only the contract can tell that from real text."""

from turnout import values
from turnout.definition.contracts import Contract
from turnout.definition.contracts.outline import wants_no_text, wants_only_text
from turnout.errors import Invalid, TooLarge
from turnout.values import Json


def decoded(value: Json) -> Json:
    """What the text says if it is JSON text, or else the value itself."""
    try:
        return values.parse(value, "The text") if isinstance(value, str) else value
    except (Invalid, TooLarge):
        return value


def as_meant(value: Json, contract: Contract | None) -> Json:
    """Text is decoded only where the contract does not want text."""
    if not isinstance(value, str) or contract is None or isinstance(inner := decoded(value), str):
        return value
    # A structure is decoded even if it breaks the contract, so that the refusal names its real faults.
    if isinstance(inner, dict | list) and not wants_only_text(contract.schema):
        return inner if wants_no_text(contract.schema) or contract.problems(value) else value
    return inner if contract.problems(value) and not contract.problems(inner) else value
