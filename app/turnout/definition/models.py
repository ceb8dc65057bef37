"""The workflow file format."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag

from turnout import limits
from turnout.definition.durations import Duration

Slug = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$", max_length=100)]
NodeId = Annotated[str, Field(pattern=r"^[\w][\w-]*$", max_length=100)]
Word = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=200)]
Schema = dict[str, Any] | bool

ERROR_CODES = (
    "timeout",
    "deadline",
    "max_visits",
    "limit_exceeded",
    "contract",
    "expression",
    "script_exit",
    "http_status",
    "task_error",
    "work_failed",
    "lease_expired",
    "child_failed",
    "outcome_unknown",
    "exit",
)


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    def gives(self, field: str) -> bool:
        """Whether the file wrote this field, which tells `input: null` from no `input`."""
        return field in self.model_fields_set


class Position(Model):
    x: float
    y: float


class Retry(Model):
    attempts: Annotated[int, Field(ge=1, le=10_000)] | None = None
    delay: Duration = 1
    backoff: Annotated[float, Field(ge=1, le=100)] = 2
    max_delay: Duration = 3600


class BaseNode(Model):
    label: str | None = None
    input: Any = None
    output: Any = None
    input_schema: Schema | None = None
    output_schema: Schema | None = None
    next: NodeId | dict[str, NodeId] | None = None
    outcomes: Annotated[list[str], Field(min_length=1)] | None = None
    on_failure: NodeId | dict[str, NodeId] | None = None
    max_visits: Annotated[int, Field(ge=1)] | None = None
    position: Position | None = None


class WorkNode(BaseNode):
    """A node that waits for someone to claim it."""

    queue: Word = "default"
    priority: Annotated[int, Field(ge=-limits.PRIORITY, le=limits.PRIORITY)] = 0
    timeout: Annotated[Duration, Field(gt=0)] | None = None
    retry: Retry | None = None


class AgentContext(Model):
    fresh: bool = False
    instructions: str = ""
    tools: list[Word] = []
    skills: list[Word] = []


class AgentNode(WorkNode):
    kind: Literal["agent"]
    prompt: str
    context: AgentContext = Field(default_factory=AgentContext)
    lease: Annotated[Duration, Field(ge=1, le=limits.LEASE_SECONDS)] = 300


class ScriptNode(WorkNode):
    kind: Literal["script"]
    command: Annotated[str, Field(min_length=1)] | Annotated[list[str], Field(min_length=1)]
    env: dict[str, str | int | float | bool] = {}
    cwd: str | None = None
    capture: Literal["json", "text", "status"] = "json"
    retry_safe: bool = False


class TaskNode(WorkNode):
    kind: Literal["task"]
    name: Word
    retry_safe: bool = False


class TransformNode(BaseNode):
    kind: Literal["transform"]


class Case(Model):
    """Either `when`, or `path` with `equals`."""

    when: str | None = None
    path: str | None = None
    equals: Any = None
    next: NodeId


class ConditionNode(BaseNode):
    kind: Literal["condition"]
    cases: Annotated[list[Case], Field(min_length=1)]


class ExitNode(BaseNode):
    kind: Literal["exit"]
    fail: str | None = None


class WorkflowNode(BaseNode):
    kind: Literal["workflow"]
    workflow: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*(@[1-9][0-9]{0,8})?$")]


class MapNode(BaseNode):
    kind: Literal["map"]
    items: Any = None
    each: "Body"
    concurrency: Annotated[int, Field(ge=1, le=limits.MAP_ITEMS)] = 10
    join: Literal["all", "collect"] = "all"


Node = Annotated[
    AgentNode | ScriptNode | TaskNode | TransformNode | ConditionNode | ExitNode | WorkflowNode | MapNode,
    Field(discriminator="kind"),
]


class Graph(Model):
    start: NodeId | None = None
    nodes: Annotated[dict[NodeId, Node], Field(min_length=1)]

    @property
    def first(self) -> str:
        return self.start or next(iter(self.nodes))


def _body_shape(body: object) -> str:
    return "graph" if isinstance(body, Graph) or (isinstance(body, dict) and "nodes" in body) else "node"


Body = Annotated[Annotated[Node, Tag("node")] | Annotated[Graph, Tag("graph")], Discriminator(_body_shape)]


class Limits(Model):
    steps: Annotated[int, Field(ge=1, le=limits.RUN_STEPS)] = 1000


class Definition(Graph):
    name: Slug
    title: str | None = None
    description: str | None = None
    input_schema: Schema | None = None
    output_schema: Schema | None = None
    limits: Limits = Field(default_factory=Limits)
