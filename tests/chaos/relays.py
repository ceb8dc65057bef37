"""Relays in front of Postgres and of the servers, which cut connections and lose chosen messages."""

import asyncio
import random
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from turnout.store.sql import SQL
from turnout.store.write.guarded.batch import SLACK_SECONDS

COMMIT, POST = "COMMIT", "POST"
# These commit by themselves, so no COMMIT follows them.
GUARDED = ("write_guarded_starts", "claim_plain_work", "write_guarded_moves")

_MARKERS = {COMMIT: b"COMMIT\0", POST: b"POST /v1/"}
_PLACEHOLDER = re.compile(rb"%\(\w+\)s|\$\d+")
_GUARDED_BY_TEXT = {_PLACEHOLDER.sub(b"", SQL[name]): name for name in GUARDED}
# The starts of Postgres's Parse and Bind messages, with psycopg's name for a prepared statement.
_PARSE = re.compile(rb"P.{4}(_pg3_\d+)\0([^\0]+)\0", re.DOTALL)
_BIND = re.compile(rb"B.{4}\0(_pg3_\d+)\0", re.DOTALL)


@dataclass
class Loss:
    """The next `count` requests of these kinds lose their connection.

    Their `fate` is to be "dropped", "served" with no reply, or delivered "late", around their replay.
    """

    kinds: tuple[str, ...]
    fate: str
    count: int


class _Requests:
    """Tells the kinds of one connection's requests."""

    def __init__(self):
        self._prepared = {}

    def kind_of(self, data):
        for name, text in _PARSE.findall(data):
            self._prepared[name] = _GUARDED_BY_TEXT.get(_PLACEHOLDER.sub(b"", text))
        if (bind := _BIND.match(data)) and (statement := self._prepared.get(bind[1])):
            return statement
        return next((kind for kind, marker in _MARKERS.items() if marker in data), None)


class Relay:
    """Each connection goes to any one of `targets` that answers. A target is a coroutine that connects."""

    def __init__(self, *targets):
        self.away = False
        self.loss = None
        self.sent, self.lost = Counter(), Counter()  # requests, by kind
        self._targets = targets
        self._transports = set()

    def cut(self):
        for transport in self._transports:
            transport.abort()

    async def link(self, from_client, to_client):
        with suppress(asyncio.CancelledError):  # Python 3.11 logs a handler that is cancelled at the end.
            await self._link(from_client, to_client)

    async def _link(self, from_client, to_client):
        if self.away or not (upstream := await self._connect()):
            to_client.close()
            return
        from_server, to_server = upstream
        ends = {to_client.transport, to_server.transport}
        self._transports |= ends
        losing, seen = False, _Requests()

        async def requests():
            nonlocal losing
            with suppress(OSError):
                while (data := await from_client.read(2**16)) and not to_server.is_closing():
                    self.sent[kind := seen.kind_of(data)] += 1
                    if (loss := self.loss) and loss.count and kind in loss.kinds:
                        loss.count -= 1
                        self.lost[kind] += 1
                        if loss.fate == "dropped":
                            break
                        losing = True
                        if loss.fate == "late":
                            to_client.close()
                            await asyncio.sleep(random.uniform(0, 2 * SLACK_SECONDS))
                    to_server.write(data)
            to_server.close()

        forwarding = asyncio.create_task(requests())
        with suppress(OSError):
            while (data := await from_server.read(2**16)) and not losing and not to_client.is_closing():
                to_client.write(data)
        to_client.close()
        await forwarding
        self._transports -= ends

    async def _connect(self):
        for target in random.sample(self._targets, len(self._targets)):
            with suppress(OSError):
                return await target()
        return None
