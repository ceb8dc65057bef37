"""The base of each group of operations."""

from msgspec import Struct

from turnout.store.postgres import Store


class Operations(Struct, eq=False, dict=True):
    """A group of operations on one store. A subclass adds a field for each other group that it uses."""

    _store: Store
