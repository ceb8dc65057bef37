"""Where a run stands. It is stored as one JSON document in the run's row."""

from typing import Literal

from msgspec import Struct, field

from turnout.wire import Failure, Progress

Phase = Literal["start", "enter", "work", "wait", "children"]


class Branch(Struct, omit_defaults=True):
    """One branch of a parallel step, and its latest child."""

    status: Literal["pending", "running", "resuming", "judging", "completed", "skipped", "failed"] = "pending"
    run_id: str | None = None
    input_seq: int = 0
    output_seq: int | None = None
    error: Failure | None = None
    cancelled: bool = False
    in_doubt: bool = False
    halting: bool = False  # it is to be redone, once its running code has finished
    sent_back: int = 0
    feedback: tuple[str, int] | None = None  # the run and seq of the output that sent work back here
    queue: str | None = None  # a member's, if an expression named it


class Answer(Struct):
    by: str
    at: float
    seq: int
    digest: str


class Fork(Struct):
    """The commit at which a child ended."""

    commit: str
    changes: tuple[str, int]


class Workspace(Struct, omit_defaults=True):
    """Until it is open, it has no `commit`, and `base` is as the workflow wrote it."""

    repo: str
    base: str
    branch: str
    line: str
    owns: bool  # whether the branch follows this run
    pending: list[str] | None = None  # commits to merge, or for the branch to follow, before the next step
    commit: str | None = None
    changes: tuple[str, int] | None = None  # the run and seq of the summary of the commit against base
    unmerged: list[str] = []  # the commits of the latest merge that failed


class Folder(Struct, omit_defaults=True):
    """Where a root was started from. A caller on another machine has no `path`."""

    path: str | None = None
    entered: bool = False  # whether it stands in for the worker's folder, throughout the tree


class Detour(Struct):
    """The nodes between which a run is at the hidden one. None is the run's start, or its end."""

    after: str | None
    then: str | None


class Seen(Struct):
    """What a required node last judged. `source` is the node whose output it `received`."""

    step: int
    visit: int | None
    digest: str
    commit: str | None
    received: int
    source: str | None
    own_output: int | None
    approved: bool = False


class Novelties(Struct):
    marks: list[str] = []
    idle: int = 0  # the latest visits that brought nothing new


class Fan(Struct, omit_defaults=True):
    """The counters of a step that has children."""

    total: int
    started: int = 0
    running: int = 0
    completed: int = 0
    failed: int = 0
    cancelled: int = 0  # of those that count as failed
    output_size: int = 0
    doubts: int = 0  # ended children with a step in doubt, their own or one below
    failure: Failure | None = None  # nothing new starts, and the step fails once no child is live
    late_failure: Failure | None = None  # the step fails with this once every child has run
    halted: bool = False  # whether the children have been told to stop
    resolved: bool = False  # a child's step has been resolved, so the children get another look at the end
    dismissed: bool = False  # a step below was dismissed, which leaves this one failed until a retry
    keeps_failures: bool = False  # reopened by a resolution, not a retry, so failed children stay failed
    resume_from: int | None = None  # after a retry: the position from which ended children may need reopening
    branches: dict[str, Branch] = {}  # or a team's members
    forks: dict[str, Fork] = {}  # by branch or position
    starved: bool = False  # the budget is spent, so the step fails once its live children have ended
    queued: dict[str, list[int]] = {}  # a team's members with a turn to come, and the messages that woke them
    tails: dict[str, list[int]] = {}  # the latest messages in each room
    live: list[int] = []  # a cell's calls that are not in its journal
    unheeded: list[int] = []  # its calls that ended in doubt, if it has made no call since
    journal: int = 0  # the newest entry there
    returned: int = 0  # the cell's value

    @property
    def all_ended(self) -> bool:
        return self.completed + self.failed == self.total

    @property
    def closing(self) -> bool:
        """Whether the step only waits for its live children to stop."""
        return self.failure is not None or self.returned != 0

    def open_calls(self) -> list[int]:
        """The calls for a retry: those that stopped with their cell, or whose failure ended it."""
        details = self.failure and self.failure.details
        fatal = details.get("call") if isinstance(details, dict) else None
        return list(dict.fromkeys([*self.live, *([fatal] if isinstance(fatal, int) else []), *self.unheeded]))

    def progress(self) -> Progress:
        return Progress(
            self.total, self.running, self.completed, self.failed - self.cancelled, self.cancelled
        )


class Cursor(Struct, omit_defaults=True):
    """Values are named by the seq of the history entry that holds them."""

    node: str
    value: int  # what the previous node gave
    phase: Phase = "enter"
    step: int = 0  # 0 until the node is entered
    input: int = 0
    steps: int = 0
    visits: dict[str, int] = {}  # only for nodes that limit or read their visits
    forgiven: dict[str, int] = {}  # visits before a retry or a fork, which `max_visits` does not count
    outputs: dict[str, int] = {}  # only for nodes that an expression names
    fan: Fan | None = None
    error: Failure | None = None  # the step has failed, and that is yet to be routed
    doubt: bool = False  # one of the step's own attempts was cut short, and nobody has said what became of it
    given: int = 0  # the result with which an operator has resolved the step
    goes_on: bool | None = None  # what an operator has said of this ended run: see `counting.goes_on`
    lingers: bool = False  # an attempt was taken from a worker, where its code may still be running
    step_limit: int = 0  # on a root, raised by a retry
    until: float | None = None
    step_deadline: float | None = None
    run_deadline: float | None = None
    scheduled_for: float | None = None
    throttle: str | None = None
    queue: str | None = None  # of the step, if an expression named it
    answers: list[Answer] = []
    branch: str | None = None
    distinct_step: str | None = field(default=None, name="panel")
    distinct_child: str | None = field(default=None, name="seat")
    forked_from: str | None = None
    folder: Folder | None = None  # on a root
    after: list[str] = []  # the runs that are yet to complete before this one begins
    began_at: float | None = None  # when the last of them had
    workspace: Workspace | None = None
    detour: Detour | None = None
    source: str | None = None  # the node that made `value`
    seen: dict[str, Seen] = {}
    input_digest: str | None = None
    novelties: dict[str, Novelties] = {}
    cache_key: str | None = None
    messages: int = 0
    budgeted: bool = False  # whether this run, or one above it, has a budget
    tokens: int = 0  # spent, on a run that has one
    cost_usd: float = 0
    unpriced: str | None = None  # a model, or "", whose tokens had no price since the last retry
    token_limit: int = 0  # on a root, raised by a retry
    cost_limit: float = 0

    @property
    def in_doubt(self) -> bool:
        """Whether the step is in doubt, or has one that is among its descendants."""
        return self.doubt or (self.fan is not None and self.fan.doubts > 0)

    @property
    def commit(self) -> str | None:
        return self.workspace.commit if self.workspace else None
