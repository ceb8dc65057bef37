"""The workflow file format."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag

from turnout import limits
from turnout.definition.durations import Duration


def _as_text(value: object) -> object:
    """YAML reads `2` and `true` as a number and a boolean, also where only text makes sense."""
    return json.dumps(value) if isinstance(value, int | float) else value


def _as_whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_expression(value: object) -> object:
    return f"{{{{ {json.dumps(value)} }}}}" if isinstance(value, bool) else value


SLUG = r"^[a-z0-9][a-z0-9_-]*$"
NODE_ID = r"^[\w][\w-]*$"
WORD = r"^[^\x00]+$"
PROSE = r"^[^\x00]*$"
REFERENCE = r"^[a-z0-9][a-z0-9_-]*(@[1-9][0-9]{0,8})?$"
NODE_BODY, GRAPH_BODY = "<node>", "<graph>"

_AS_TEXT = BeforeValidator(_as_text)
_WHOLE = BeforeValidator(_as_whole)
Text = Annotated[str, _AS_TEXT]
Prose = Annotated[str, Field(pattern=PROSE), _AS_TEXT]
Slug = Annotated[str, Field(pattern=SLUG, max_length=100), _AS_TEXT]
NodeId = Annotated[str, Field(pattern=NODE_ID, max_length=100), _AS_TEXT]
Word = Annotated[str, Field(pattern=WORD, max_length=200), _AS_TEXT]
When = Annotated[str, BeforeValidator(_as_expression)]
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
    attempts: Annotated[int, Field(ge=1, le=10_000), _WHOLE] | None = None
    delay: Duration = 1
    backoff: Annotated[float, Field(ge=1, le=100)] = 2
    max_delay: Duration = 3600


class BaseNode(Model):
    label: Prose | None = None
    input: Any = None
    output: Any = None
    input_schema: Schema | None = None
    output_schema: Schema | None = None
    next: NodeId | dict[str, NodeId] | None = None
    outcomes: Annotated[list[Text], Field(min_length=1)] | None = None
    on_failure: NodeId | dict[str, NodeId] | None = None
    max_visits: Annotated[int, Field(ge=1), _WHOLE] | None = None
    position: Position | None = None


class WorkNode(BaseNode):
    """A node that waits for someone to claim it."""

    queue: Word = "default"
    priority: Annotated[int, Field(ge=-limits.PRIORITY, le=limits.PRIORITY), _WHOLE] = 0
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
    command: Annotated[str, Field(min_length=1), _AS_TEXT] | Annotated[list[Text], Field(min_length=1)]
    env: dict[str, Text] = {}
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

    when: When | None = None
    path: Text | None = None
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
    workflow: Annotated[str, Field(pattern=REFERENCE), _AS_TEXT]


class MapNode(BaseNode):
    kind: Literal["map"]
    items: Any = None
    each: "Body"
    concurrency: Annotated[int, Field(ge=1, le=limits.MAP_ITEMS), _WHOLE] = 10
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
    is_graph = isinstance(body, Graph) or (isinstance(body, dict) and "nodes" in body and "kind" not in body)
    return GRAPH_BODY if is_graph else NODE_BODY


Body = Annotated[
    Annotated[Node, Tag(NODE_BODY)] | Annotated[Graph, Tag(GRAPH_BODY)], Discriminator(_body_shape)
]


class Limits(Model):
    steps: Annotated[int, Field(ge=1, le=limits.RUN_STEPS), _WHOLE] = 1000


class Definition(Graph):
    editor_schema: str | None = Field(default=None, alias="$schema")
    name: Slug
    title: Prose | None = None
    description: Prose | None = None
    input_schema: Schema | None = None
    output_schema: Schema | None = None
    limits: Limits = Field(default_factory=Limits)
