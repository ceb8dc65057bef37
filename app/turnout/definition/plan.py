"""A published version, compiled once so that each step only looks things up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from turnout.definition import models
from turnout.definition.contracts import Contract, with_outcomes
from turnout.definition.expressions import Template
from turnout.definition.kinds import node_outcomes, node_templates
from turnout.definition.lanes import Lane

_DEFAULT_TIMEOUTS = {"script": 600.0}


@dataclass(slots=True)
class WorkPolicy:
    lane: Lane
    lane_id: int
    priority: int
    attempts: int
    retry: models.Retry
    retry_safe: bool
    timeout: float | None
    lease: float | None


@dataclass(slots=True)
class Reads:
    """What a node's expressions name. `outputs` gives each node id, and how many bodies up it lives."""

    names: frozenset[str] = frozenset()
    run_input: bool = False
    outputs: dict[str, int] = field(default_factory=dict)


class PlannedNode:
    def __init__(self, id: str, model: models.Node, graph: "PlannedGraph") -> None:
        self.id = id
        self.kind: str = model.kind
        self.model = model
        self.graph = graph
        self.templates = {".".join(map(str, at.path)): Template(at.source) for at in node_templates(model)}
        self.input_contract = _contract(model.input_schema)
        self.output_contract = _output_contract(model)
        self.work = _work_policy(model) if isinstance(model, models.WorkNode) else None
        self.has_brief = self.work is not None and not self.templates.keys() <= {"input", "output"}
        self.body = self._plan_body()
        self.reads = Reads()
        self.keeps_output = False
        self.counts_visits = model.max_visits is not None

    def _plan_body(self) -> "PlannedGraph | None":
        plan = self.graph.plan
        if isinstance(self.model, models.WorkflowNode):
            return plan.children[self.model.workflow].top
        if not isinstance(self.model, models.MapNode):
            return None
        body = self.model.each
        if isinstance(body, models.WorkflowNode) and body.model_fields_set <= {
            "kind",
            "workflow",
            "label",
            "position",
        }:
            return plan.children[body.workflow].top
        return PlannedGraph(plan, f"{self.graph.path}/{self.id}", body, enclosing=self)

    def link(self) -> None:
        """Work out what the expressions read, and mark the nodes whose outputs a run must remember."""
        templates = self.templates.values()
        self.reads.names = frozenset().union(*(template.names for template in templates))
        self.counts_visits |= "step" in self.reads.names
        for template in templates:
            run_keys = template.keys("run")
            self.reads.run_input |= run_keys is None or "input" in run_keys
            named = template.keys("nodes")
            for level, graph in self.graph.visible():
                for id in graph.nodes if named is None else named & graph.nodes.keys():
                    if self.reads.outputs.setdefault(id, level) == level:
                        graph.nodes[id].keeps_output = True


class PlannedGraph:
    """What one run walks: the workflow's own nodes, or an inline body."""

    def __init__(
        self, plan: "Plan", path: str, model: models.Graph | models.Node, enclosing: PlannedNode | None = None
    ) -> None:
        self.plan = plan
        self.path = path
        self.enclosing = enclosing
        self.lone = not isinstance(model, models.Graph)
        if isinstance(model, models.Graph):
            self.first, nodes = model.first, model.nodes
        else:
            self.first = path.rpartition("/")[2]
            nodes = {self.first: model}
        whole = model if isinstance(model, models.Definition) else None
        self.input_contract = _contract(whole.input_schema) if whole else None
        self.output_contract = _contract(whole.output_schema) if whole else None
        plan.graphs[path] = self
        self.nodes = {id: PlannedNode(id, node, self) for id, node in nodes.items()}

    def visible(self) -> Iterator[tuple[int, "PlannedGraph"]]:
        """The graphs whose nodes an expression here can name, nearest first, with their distance."""
        level, graph = 0, self
        while True:
            if not graph.lone:
                yield level, graph
            if graph.enclosing is None:
                return
            level, graph = level + 1, graph.enclosing.graph


class Plan:
    def __init__(
        self,
        definition: models.Definition,
        children: Mapping[str, "Plan"],
        *,
        workflow_id: str,
        version_id: int,
        version: int,
    ) -> None:
        self.definition = definition
        self.children = children
        self.workflow_id = workflow_id
        self.version_id = version_id
        self.version = version
        self.name = definition.name
        self.step_limit = definition.limits.steps
        self.graphs: dict[str, PlannedGraph] = {}
        self.top = PlannedGraph(self, "", definition)
        for node in self.all_nodes():
            node.link()

    def all_nodes(self) -> Iterator[PlannedNode]:
        for graph in self.graphs.values():
            yield from graph.nodes.values()

    def lanes(self) -> set[Lane]:
        return {node.work.lane for node in self.all_nodes() if node.work}


def _contract(schema: models.Schema | None) -> Contract | None:
    return None if schema is None or schema is True or schema == {} else Contract(schema)


def _output_contract(model: models.Node) -> Contract | None:
    outcomes = node_outcomes(model)
    return _contract(with_outcomes(model.output_schema, outcomes) if outcomes else model.output_schema)


def _work_policy(model: models.AgentNode | models.ScriptNode | models.TaskNode) -> WorkPolicy:
    if isinstance(model, models.AgentNode):
        needs = model.context
        lane = Lane("agent", model.queue, None, frozenset(needs.tools), frozenset(needs.skills), needs.fresh)
        retry_safe, lease = True, model.lease
    else:
        lane = Lane(model.kind, model.queue, model.name if isinstance(model, models.TaskNode) else None)
        retry_safe, lease = model.retry_safe, None
    retry = model.retry or models.Retry()
    return WorkPolicy(
        lane=lane,
        lane_id=lane.identity(),
        priority=model.priority,
        attempts=retry.attempts or (3 if retry_safe else 1),
        retry=retry,
        retry_safe=retry_safe,
        timeout=model.timeout or _DEFAULT_TIMEOUTS.get(model.kind),
        lease=lease,
    )
