"""JSON equality as a hash key, to find repeats in linear time."""

from collections.abc import Hashable

from turnout.values import Json


def identity(value: Json) -> Hashable:
    """A key that two values share exactly when `values.equal` holds for them."""
    if isinstance(value, dict):
        return frozenset([(key, identity(member)) for key, member in value.items()])
    if isinstance(value, list):
        return tuple(map(identity, value))
    if isinstance(value, str) or value is None:
        return value
    # Numbers go by their digits: Python hashes them predictably, so chosen ones would all collide.
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value).encode()
