"""What a contract's author expects, which tells a value that arrives as JSON text from real text."""

from turnout.values import Json

# JSON Schema lets any string pass these keywords, but whoever wrote them expects an object or a list.
_STRUCTURE = {"properties", "required", "items", "prefixItems"}


def wants_only_text(schema: Json) -> bool:
    return _is_text(schema) == {True}


def wants_no_text(schema: Json) -> bool:
    return _is_text(schema) == {False}


def _is_text(schema: Json) -> set[bool]:
    """For each type or value that the schema names, whether it is a string."""
    if not isinstance(schema, dict):
        return set()
    if named := schema.get("type"):
        return {name == "string" for name in ([named] if isinstance(named, str) else named)}
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        return {isinstance(choice, str) for choice in choices}
    return {False} if schema.keys() & _STRUCTURE else set()
