"""The client with which `turnout memory` and `turnout artifacts get`, run in a script, call its worker."""

import os
import socket
from collections.abc import Iterator
from typing import IO, Any

import msgspec

from turnout import limits
from turnout.errors import Invalid, NotFound, TooLarge, TurnoutError, Unavailable
from turnout.wire.memory import MemoryCall
from turnout.wire.scripts import ACCESS_VARIABLE, ArtifactCall, ScriptAnswer, ScriptRequest


def in_script() -> bool:
    return bool(os.environ.get(ACCESS_VARIABLE))


def use_memory(call: MemoryCall) -> object:
    result, rest = _ask(call)
    rest.close()
    return result


def download(id: str, name: str | None) -> Iterator[bytes]:
    """Yield an artifact's bytes. Only their count is checked here, as the worker checks the digest."""
    left, rest = _ask(ArtifactCall(id, name))
    with rest:
        while piece := rest.read(limits.MIB):
            left -= len(piece)
            yield piece
    if left:
        raise Unavailable("reply_lost", "The download was cut short. The worker's log says why.")


def _ask(call: MemoryCall | ArtifactCall) -> tuple[Any, IO[bytes]]:
    """Send one call to the worker. Return its result, and the stream of any bytes that come after it."""
    credential, _, place = os.environ[ACCESS_VARIABLE].partition("@")
    host, _, port = place.rpartition(":")
    try:
        line = msgspec.json.encode(ScriptRequest(credential, call)) + b"\n"
    except UnicodeError:
        raise Invalid("invalid_request", "The arguments must be UTF-8 text.") from None
    try:
        with socket.create_connection((host, int(port))) as worker:
            worker.sendall(line)
            reply = worker.makefile("rb")
        answer = msgspec.json.decode(reply.readline(), type=ScriptAnswer)
    except (OSError, ValueError, OverflowError, msgspec.DecodeError):
        raise Unavailable(
            "worker_unreachable", f"The worker that {ACCESS_VARIABLE} names does not answer."
        ) from None
    if not answer.code:
        return answer.result, reply
    reply.close()
    kinds = {kind.status: kind for kind in (Invalid, NotFound, TooLarge)}
    raise kinds.get(answer.status, TurnoutError)(answer.code, answer.message)
