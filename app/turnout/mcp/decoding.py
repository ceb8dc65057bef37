"""Harnesses often send a value as its JSON text. Only the contract can tell that from real text."""

from turnout import values
from turnout.definition.contracts import Contract
from turnout.errors import Invalid, TooLarge
from turnout.values import Json

# Any string passes these keywords, but whoever wrote them expects an object or a list.
_STRUCTURE = {"properties", "required", "items", "prefixItems"}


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
    schema = contract.schema if isinstance(contract.schema, dict) else {}
    # A structure is decoded even if it breaks the contract, so that the refusal names its real faults.
    if isinstance(inner, dict | list) and schema.get("type") != "string":
        structured = "type" not in schema and schema.keys() & _STRUCTURE
        return inner if structured or contract.problems(value) else value
    return inner if contract.problems(value) and not contract.problems(inner) else value
