"""Convert free text to the names and node ids that Turnout allows."""

import re
import unicodedata
import zlib
from itertools import count

_LONGEST = 80


class Names:
    """Hands out each name once. A second request for it gets a number."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._taken: set[str] = set()

    def take(self, wanted: str) -> str:
        name, numbers = wanted, count(2)
        while name in self._taken:
            name = f"{wanted[:90]}{self._separator}{next(numbers)}"
        self._taken.add(name)
        return name


def slug(title: str) -> str:
    """Convert a title to a workflow's name. If letters are lost, a checksum keeps two titles distinct."""
    decomposed = unicodedata.normalize("NFKD", title.casefold())
    folded = "".join(c for c in decomposed if not unicodedata.combining(c))
    words = re.sub("[^a-z0-9_]+", "-", folded).lstrip("-_").rstrip("-")
    if words and len(words) <= _LONGEST and all(c.isascii() or not c.isalnum() for c in folded):
        return words
    return f"{words[: _LONGEST - 9].rstrip('-') or 'workflow'}-{zlib.crc32(title.encode()):08x}"


def node_id(text: str) -> str:
    spaced = "".join(c if c.isalpha() or c.isdecimal() or c in "_-" else " " for c in text)
    return "_".join(spaced.split()).lstrip("-")[:100] or "node"
