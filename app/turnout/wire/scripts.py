"""What passes between a script and its worker, at the address that TURNOUT_WORKER_ACCESS gives."""

from typing import Any

from msgspec import Struct

from turnout.wire.basics import Request
from turnout.wire.memory import MemoryCall

# It reads CREDENTIAL@HOST:PORT.
ACCESS_VARIABLE = "TURNOUT_WORKER_ACCESS"


class ArtifactCall(Request, frozen=True, tag=True):
    """Asks for an artifact: by its digest, or by a run's or a step's id with a `name`."""

    id: str
    name: str | None = None


class ScriptRequest(Request, frozen=True):
    """A script's call to its worker, sent as one line of JSON."""

    credential: str
    call: MemoryCall | ArtifactCall


class ScriptAnswer(Struct):
    """The worker's line of JSON, before any artifact's bytes. A `status` other than 200 is an HTTP error."""

    result: Any = None
    status: int = 200
    code: str = ""
    message: str = ""
