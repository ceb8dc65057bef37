"""Lanes: what a piece of work asks of whoever takes it, and what a taker can offer."""

import hashlib

import msgspec
from msgspec import Struct

CODE_KINDS = frozenset({"script", "task", "http", "cell", "workspace"})
# Those that run the author's own code, or send a request, so that stopping them may cut an effect short.
EFFECT_KINDS = frozenset({"script", "task", "http"})
QUEUE_CHARS = 200


def is_queue_name(text: str) -> bool:
    """Whether the text can name a queue, which makes it part of an address."""
    return len(text) <= QUEUE_CHARS and "/" not in text and bool(text.strip(". "))


class Lane(Struct, frozen=True):
    """One queue and set of requirements. Anyone who may take some work in a lane may take all of it."""

    kind: str
    queue: str
    task: str | None = None
    tools: frozenset[str] = frozenset()
    skills: frozenset[str] = frozenset()
    fresh: bool = False
    profiles: frozenset[str] = frozenset()
    workspace: bool = False

    def identity(self) -> int:
        """The same number in every process and release, as stored work refers to it."""
        fields = [self.kind, self.queue, self.task, sorted(self.tools), sorted(self.skills), self.fresh]
        fields += [sorted(self.profiles), self.workspace]
        return int.from_bytes(hashlib.sha256(msgspec.json.encode(fields)).digest()[:8]) >> 1


class Capabilities(Struct, frozen=True, cache_hash=True):
    """What a claimant can do. No `queues` means every queue."""

    kinds: frozenset[str]
    queues: frozenset[str] | None = None
    tasks: frozenset[str] = frozenset()
    tools: frozenset[str] = frozenset()
    skills: frozenset[str] = frozenset()
    fresh: bool = False
    profiles: frozenset[str] = frozenset()
    workspace: bool = False

    def lacks(self, lane: Lane) -> list[str]:
        """What keeps this claimant out of the lane, in words."""
        lacking = [f'the tool "{tool}"' for tool in sorted(lane.tools - self.tools)]
        lacking += [f'the skill "{skill}"' for skill in sorted(lane.skills - self.skills)]
        if lane.fresh and not self.fresh:
            lacking.append("a fresh context")
        if lane.profiles and not lane.profiles & self.profiles:
            lacking.append("the profile " + " or ".join(f'"{name}"' for name in sorted(lane.profiles)))
        if lane.workspace and not self.workspace:
            lacking.append("the means to check out a workspace")
        if lane.task is not None and lane.task not in self.tasks:
            lacking.append(f'the task "{lane.task}"')
        if self.queues is not None and lane.queue not in self.queues:
            lacking.append(f'the queue "{lane.queue}"')
        if lane.kind not in self.kinds:
            lacking.append(f"the means to do {lane.kind} work")
        return lacking
