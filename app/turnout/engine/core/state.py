"""The rows that the engine changes and the store keeps."""

from typing import Literal

from msgspec import Struct

from turnout.definition.plan import PlannedGraph, PlannedNode
from turnout.engine.core.cursor import Cursor, Seen
from turnout.wire import Failure, Progress, Resolved, RunStatus, Usage

WorkState = Literal["ready", "claimed", "delayed", "throttled", "parked", "timer", "stopping"]


class Signal(Struct):
    run_id: str
    name: str
    key: str
    seq: int


class Message(Struct):
    run_id: str
    step: int
    number: int
    seq: int
    key: str | None
    room: str | None
    mentions: list[str]


class CachedResult(Struct):
    key: str
    run_id: str
    step: int
    value: str
    made_at: float
    expires_at: float

    @property
    def step_id(self) -> str:
        return step_id(self.run_id, self.step)


class Lingering(Struct):
    """An attempt that has ended in the history, while its code may still be running on its worker."""

    token: str
    run_id: str
    worker: str
    throttle: str | None
    expires_at: float


class Work(Struct, omit_defaults=True, gc=False):
    """What a run waits for: someone to do its step, or a time."""

    run_id: str
    root_id: str
    version_id: int
    graph: str
    node: str
    step: int
    input_seq: int
    state: WorkState
    priority: int
    sort_key: int
    attempt: int
    lane: int | None = None
    due_at: float | None = None
    worker: str | None = None
    token: str | None = None
    claim_key: str | None = None
    claimed_at: float | None = None
    lease_seconds: float | None = None
    lease_until: float | None = None
    cutoff: float | None = None
    last_error: str | None = None
    deadline: float | None = None
    throttle: str | None = None
    distinct_step: str | None = None
    distinct_child: str | None = None
    wake_key: str | None = None

    @property
    def id(self) -> str:
        return step_id(self.run_id, self.step)


class Origin(Struct, frozen=True, gc=False):
    """How a root run was asked for. `labels` is JSON text."""

    key: str | None = None
    request_hash: str | None = None
    started_by: str | None = None
    labels: str | None = None


NO_ORIGIN = Origin()


class Run(Struct, eq=False):
    id: str
    root_id: str
    graph: PlannedGraph
    cursor: Cursor
    status: RunStatus
    priority: int
    input_seq: int
    created_at: float
    last_seq: int = 0
    output_seq: int | None = None
    ended_at: float | None = None
    error: Failure | None = None
    parent_id: str | None = None
    parent_step: int | None = None
    position: int | None = None
    ancestors: list[str] | None = None
    origin: Origin = NO_ORIGIN
    work: Work | None = None

    @property
    def node(self) -> PlannedNode:
        node, queue = self.graph.nodes[self.cursor.node], self.cursor.queue
        return node if queue is None else node.in_queue(queue)


AttemptStatus = Literal["completed", "failed", "cancelled", "uncounted"]


class EndedAttempt(Struct, omit_defaults=True, gc=False):
    """`token` and `result` are hashes, kept to recognise a repeated submission."""

    number: int
    worker: str
    started_at: float
    token: str
    status: AttemptStatus = "completed"
    result: str | None = None
    usage: Usage | None = None
    log: str | None = None


class Detail(Struct, omit_defaults=True):
    attempt: EndedAttempt | None = None
    error: Failure | None = None
    retry_at: float | None = None
    children: Progress | None = None
    by: str | None = None
    to: str | None = None
    signal: str | None = None
    branch: str | None = None
    parent_id: str | None = None  # of a branch
    forked_from: str | None = None
    visits: int = 0  # to a node that a fork carries over
    had_output: bool = False
    commit: str | None = None
    input_digest: str | None = None
    reused_from: str | None = None
    outcome: str | None = None
    call: int | None = None
    read: int | None = None
    in_doubt: bool = False
    resolved: Resolved | None = None
    seen: Seen | None = None  # by a node that another requires


class Entry(Struct, omit_defaults=True, gc=False):
    """One row of history. `value`, `brief` and `detail` are JSON text."""

    run_id: str
    root_id: str
    seq: int
    type: str
    step: int | None = None
    node: str | None = None
    ref: int | None = None
    value: str | None = None
    detail: str | None = None
    brief: str | None = None


class StepError(Exception):
    """The step cannot go on. Its run follows `on_failure`, or fails."""

    def __init__(self, code: str, message: str, details: object = None) -> None:
        self.failure = Failure(code, message, None, details)


def step_id(run_id: str, step: int) -> str:
    return f"{run_id}.{step}"
