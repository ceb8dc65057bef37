"""What travels between Turnout and its callers. The API, the client and the CLI share these records."""

from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import UNSET, Meta, Struct

from turnout import limits
from turnout.errors import Problem

T = TypeVar("T")

RunStatus = Literal["running", "paused", "completed", "failed", "cancelled"]
WorkStatus = Literal["available", "claimed", "delayed", "throttled", "paused"]
Role = Literal["viewer", "agent", "approver", "app", "admin"]

Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
LeaseSeconds = Annotated[float, Meta(ge=1, le=limits.LEASE_SECONDS)]
WaitSeconds = Annotated[float, Meta(ge=0, le=limits.LONG_POLL_SECONDS)]
Priority = Annotated[int, Meta(ge=-limits.PRIORITY, le=limits.PRIORITY)]


class Request(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A body that callers send. A key that it does not know is an error."""


class Page(Struct, Generic[T]):
    items: list[T]
    next_cursor: str | None = None


class ProblemDocument(Struct):
    """An error, as RFC 9457 describes. `code` is stable; `errors` lists each place that is wrong."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    errors: list[Problem] = []


# Workflows


class Workflow(Struct):
    """`version` is the latest, or 0 if there is only a draft. `has_draft` tells of unpublished changes."""

    id: str
    name: str
    title: str | None
    description: str | None
    version: int
    created_at: datetime
    updated_at: datetime
    archived: bool = False
    has_draft: bool = False
    definition: Any = None


class Version(Struct):
    """A published definition. `children` gives the version that each child reference is pinned to."""

    id: str
    name: str
    version: int
    children: dict[str, int]
    published_at: datetime
    published_by: str
    definition: Any = None
    text: str | None = None


class Published(Struct):
    """`draft_kept` tells that the workflow has a draft with other changes, which was left as it is."""

    id: str
    name: str
    version: int
    created: bool
    draft_kept: bool = False


class Draft(Struct):
    """A workflow's text as it stands. With no `unpublished` changes, it is the text last published.

    `definition` is null if the text does not parse. `based_on` is the version from which the draft
    started, and `version` the latest.
    """

    id: str
    name: str
    revision: int
    unpublished: bool
    based_on: int
    version: int
    edited_by: str
    updated_at: datetime
    text: str
    definition: Any
    problems: list[Problem]


class Diff(Struct):
    """A unified diff of two texts and of their pinned children. It is empty if nothing differs."""

    before: str
    after: str
    text: str


Content = str | dict[str, Any]
VersionNumber = Annotated[int, Meta(ge=1, le=999_999_999)]
Prose = Annotated[str, Meta(max_length=limits.ERROR_CHARS, pattern=r"^[^\x00]*$")]
WorkflowId = Annotated[str, Meta(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", max_length=36)]


class Document(Request, frozen=True):
    """A definition, as YAML or JSON text or as an object. `file` names it in problems."""

    content: Content
    file: Annotated[str, Meta(max_length=1000)] | None = None


class PublishAll(Request, frozen=True):
    workflows: Annotated[list[Document], Meta(min_length=1, max_length=limits.BATCH_WORKFLOWS)]


class CreateDraft(Request, frozen=True):
    name: Name | None = None
    description: Prose | None = None
    content: Content | None = None


class SaveDraft(Request, frozen=True):
    content: Content
    revision: int


class PublishDraft(Request, frozen=True):
    revision: int | None = None


class CloneWorkflow(Request, frozen=True):
    name: Name
    version: VersionNumber | None = None


class UpdateWorkflow(Request, frozen=True):
    name: Name | None = None
    title: Prose | None = None
    description: Prose | None = None
    archived: bool | None = None


class Pin(Request, frozen=True):
    id: WorkflowId
    version: VersionNumber


class ExportedVersion(Request, frozen=True):
    id: WorkflowId
    name: Name
    version: VersionNumber
    published_at: Annotated[datetime, Meta(tz=True)]
    published_by: Name
    children: dict[str, Pin]
    text: str


class Export(Request, frozen=True):
    """A version and every version that it pins, children first. `turnout_export` numbers the format."""

    turnout_export: Literal[1]
    versions: Annotated[list[ExportedVersion], Meta(min_length=1, max_length=limits.BATCH_WORKFLOWS)]


# Runs


class Task(Struct, kw_only=True):
    """A registered task, with the options of its decorator. Its runs show `workflow` as their workflow."""

    name: str
    workflow: str
    version: int
    description: str | None
    input_schema: Any
    queue: str = "default"
    retry: dict[str, Any] | None = None
    retry_safe: bool = False
    timeout: str | float | None = None
    throttle: dict[str, Any] | None = None


class StartRun(Request, frozen=True):
    """Either a `workflow` or a `task`."""

    workflow: Name = ""
    input: Any = None
    version: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None
    key: Name | None = None
    priority: Priority = 0
    labels: Annotated[dict[Name, Name], Meta(max_length=32)] = {}
    start_at: Annotated[datetime, Meta(tz=True)] | None = None
    task: Name | None = None


class StartRuns(Request, frozen=True):
    runs: Annotated[list[StartRun], Meta(max_length=limits.BATCH_RUNS)]


class RaisedLimits(Request, frozen=True):
    steps: Annotated[int, Meta(ge=1, le=limits.RUN_STEPS)] | None = None
    deadline: str | float | None = None


class RetryRun(Request, frozen=True):
    limits: RaisedLimits | None = None


class SendSignal(Request, frozen=True):
    value: Any = None
    key: Name | None = None


class Failure(Struct):
    code: str
    message: str
    node: str | None = None
    details: Any = None


class Progress(Struct):
    """How far a step's children have come."""

    total: int
    running: int
    completed: int
    failed: int
    cancelled: int = 0


class Waiting(Struct):
    """What an unfinished run waits for. `message` says it in a sentence, with why nobody has taken it.

    A `signal` goes to the run `run_id`. When one run is read, `below` tells what one of its descendants
    waits for.
    """

    reason: Literal[
        "available",
        "claimed",
        "retry",
        "throttle",
        "paused",
        "human",
        "timer",
        "signal",
        "children",
        "engine",
    ]
    node: str | None
    message: str
    work_id: str | None = None
    until: datetime | None = None
    children: Progress | None = None
    signal: str | None = None
    run_id: str | None = None
    below: "Waiting | None" = None


class Run(Struct):
    id: str
    workflow: str
    version: int
    status: RunStatus
    input: Any
    output: Any
    error: Failure | None
    parent_id: str | None
    root_id: str
    key: str | None
    labels: dict[str, str]
    waiting_on: Waiting | None
    created_at: datetime
    ended_at: datetime | None
    parent_step_id: str | None = None
    index: int | None = None
    branch: str | None = None
    scheduled_for: datetime | None = None
    forked_from: str | None = None

    @property
    def ended(self) -> bool:
        return self.ended_at is not None


class Usage(Request, frozen=True):
    model: Name | None = None
    input_tokens: Annotated[int, Meta(ge=0, le=10**12)] | None = None
    output_tokens: Annotated[int, Meta(ge=0, le=10**12)] | None = None
    cost_usd: Annotated[float, Meta(ge=0, le=10**9)] | None = None


class Attempt(Struct):
    number: int
    worker: str
    status: Literal["running", "completed", "failed", "cancelled"]
    started_at: datetime
    ended_at: datetime | None
    error: Failure | None = None
    usage: Usage | None = None
    log: str | None = None


class Answer(Struct):
    by: str
    at: datetime
    output: Any


class Step(Struct):
    id: str
    run_id: str
    node: str
    kind: str
    label: str | None
    status: Literal["waiting", "running", "completed", "failed", "cancelled"]
    input: Any
    output: Any
    error: Failure | None
    started_at: datetime
    ended_at: datetime | None
    attempts: list[Attempt]
    children: Progress | None = None
    answers: list[Answer] = []


class Event(Struct):
    """One entry in a tree's history. `id` counts from 1 in each tree, with no gaps.

    A live stream also carries `work.claimed`, which has no `id`: it is not history until the attempt ends.
    """

    id: int | None
    type: str
    run_id: str
    step_id: str | None
    node: str | None
    at: datetime
    data: dict[str, Any]


# Work


class Context(Struct):
    fresh: bool = False
    instructions: str = ""
    tools: list[str] = []
    skills: list[str] = []


class Work(Struct):
    """A step that waits for someone. `attempt` counts the claims so far, a live one included.

    For human work it counts the approvals so far, and `max_attempts` is how many it needs.
    """

    id: str
    run_id: str
    root_id: str
    workflow: str
    node: str
    kind: str
    queue: str
    status: WorkStatus
    prompt: str | None
    input: Any
    context: Context
    output_schema: Any
    attempt: int
    max_attempts: int
    worker: str | None
    last_error: str | None
    label: str | None
    outcomes: list[str]
    deadline: datetime | None


class Claim(Work):
    token: str
    lease_seconds: float
    lease_expires_at: datetime


class ClaimOne(Request, frozen=True):
    worker: Name = "anonymous"
    tools: list[Name] = []
    skills: list[Name] = []
    fresh_context: bool = False
    lease_seconds: LeaseSeconds | None = None
    key: Name | None = None


class ClaimWork(ClaimOne, frozen=True):
    queue: Name | list[Name] | None = None
    run: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=limits.CLAIMS_PER_CALL)] = 1
    wait: WaitSeconds = 0


class Renew(Request, frozen=True):
    token: str
    lease_seconds: LeaseSeconds | None = None


class Submit(Request, frozen=True):
    token: str
    output: Any
    usage: Usage | None = None
    next: ClaimWork | None = None


class Fail(Request, frozen=True):
    token: str
    error: Annotated[str, Meta(min_length=1)]
    retryable: bool = True
    retry_after: Annotated[float, Meta(ge=0, le=365 * 86400)] | None = None
    usage: Usage | None = None
    next: ClaimWork | None = None


class GiveAnswer(Request, frozen=True):
    output: Any


class Queue(Struct):
    """`held` is work that waits for a retry, a throttle or a paused run."""

    name: str
    paused: bool
    paused_at: datetime | None
    paused_by: str | None
    available: int
    claimed: int
    held: int


class Receipt(Struct):
    run_id: str
    run_status: RunStatus
    next: list[Claim]


# Schedules

Overlap = Literal["skip", "allow"]
Labels = Annotated[dict[Name, Name], Meta(max_length=32)]
CronLine = Annotated[str, Meta(max_length=1000)]
Moment = Annotated[datetime, Meta(tz=True)]


class PutSchedule(Request, frozen=True):
    """`catch_up` is how many of the latest ticks run after downtime. A null `paused` changes nothing."""

    cron: CronLine
    workflow: Name | None = None
    task: Name | None = None
    input: Any = None
    timezone: Name = "UTC"
    overlap: Overlap = "skip"
    catch_up: Annotated[int, Meta(ge=0, le=limits.CATCH_UP_TICKS)] = 1
    version: VersionNumber | None = None
    priority: Priority = 0
    labels: Labels = {}
    paused: bool | None = None


class Tick(Struct):
    """What became of one of a schedule's times. `message` says why it has no run."""

    at: datetime
    outcome: Literal["started", "skipped", "missed", "failed"]
    run_id: str | None
    message: str | None = None


class Schedule(Struct):
    """`description` is the cron line in words. `recent` has the newest tick first."""

    name: str
    cron: str
    description: str
    timezone: str
    workflow: str | None
    task: str | None
    version: int | None
    input: Any
    overlap: Overlap
    catch_up: int
    priority: int
    labels: dict[str, str]
    paused: bool
    next_times: list[datetime]
    recent: list[Tick]
    updated_by: str
    updated_at: datetime


class PreviewCron(Request, frozen=True):
    cron: CronLine
    timezone: Name = "UTC"
    count: Annotated[int, Meta(ge=1, le=limits.PREVIEW_TIMES)] = 5
    after: Moment | None = None


class CronPreview(Struct):
    description: str
    next_times: list[datetime]


# Operating


class ForkRun(Request, frozen=True):
    """`step` is a step's id, or a node's for its latest visit. `input` replaces what that step received."""

    step: Name | None = None
    input: Any = UNSET
    run_input: Any = UNSET
    version: VersionNumber | Literal["latest"] | None = None
    key: Name | None = None


class RunSelection(Request, frozen=True):
    """The root runs that match every field given. With no field, it needs `all`."""

    workflow: Name | None = None
    status: RunStatus | None = None
    labels: Labels = {}
    created_before: Moment | None = None
    created_after: Moment | None = None
    all: bool = False


class BulkCancel(RunSelection, frozen=True):
    dry_run: bool = False
    cursor: Name | None = None


class BulkRetry(BulkCancel, frozen=True):
    limits: RaisedLimits | None = None


class Refusal(Struct):
    run_id: str
    code: str
    message: str


class BulkResult(Struct):
    """Send `next_cursor` as `cursor` to go on. A dry run's keeps later runs out of what it counted."""

    matched: int
    done: int
    refused: list[Refusal]
    next_cursor: str | None


class SetRetention(Request, frozen=True):
    keep: str | float


class Retention(Struct):
    """`expired` counts the root runs that are past it, and not yet removed."""

    keep_seconds: float | None
    set_by: str | None
    set_at: datetime | None
    expired: int


# Watching


class NodeState(Struct):
    """A node's latest step. `visits` counts within the last 10,000 entries of the run's history."""

    node: str
    status: Literal["waiting", "running", "completed", "failed", "cancelled"]
    step_id: str
    visits: int


class RunGraph(Struct):
    """`path` is empty for a workflow, or names an inline body. `nodes` has kinds, labels and routes."""

    path: str
    start: str
    nodes: dict[str, dict[str, Any]]
    states: list[NodeState]


class QueueMinute(Struct):
    """One sample of the work that was available, and the steps that ended in this minute."""

    at: datetime
    available: int
    oldest_wait_seconds: float
    completed: int
    failed: int


class QueueActivity(Struct):
    queue: str
    minutes: list[QueueMinute]


class Worker(Struct):
    """No `queues` means every queue. An agent has no `concurrency`, and shows the queues of its claims."""

    name: str
    kinds: list[str]
    queues: list[str] | None
    tasks: list[str]
    concurrency: int | None
    claims: int


# Tokens


class CreateToken(Request, frozen=True):
    owner: Name
    roles: Annotated[list[Role], Meta(min_length=1)]
    queues: Annotated[list[Name], Meta(min_length=1)] | None = None


class Token(Struct):
    id: str
    owner: str
    roles: list[Role]
    queues: list[str] | None
    created_at: datetime


class NewToken(Token):
    token: str


class SignIn(Request, frozen=True):
    """`secret` is a token, or what follows `#sign-in=` in a link."""

    secret: Annotated[str, Meta(min_length=1, max_length=10_000)]


class SignInLink(Struct):
    """The server gives `url` relative to its own address, and the client makes it whole."""

    url: str
    expires_at: datetime


class Health(Struct):
    status: Literal["ok"]
    version: str
