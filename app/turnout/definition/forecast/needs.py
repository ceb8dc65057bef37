"""The queues, tasks, tools, secrets and the like that a workflow's steps need."""

import shlex
from collections.abc import Iterable, Iterator

from msgspec import Struct

from turnout.definition.forecast.graphs import node_name, own_nodes
from turnout.definition.model import spec
from turnout.definition.model.kinds import names_in
from turnout.definition.plan import PlannedGraph, PlannedNode


class Need(Struct):
    name: str
    nodes: list[str]


class Needs(Struct):
    """The needs by sort. `tools` are of agents, `cell_tools` of the catalog. A profile may be "a or b"."""

    queues: list[Need]
    tasks: list[Need]
    tools: list[Need]
    skills: list[Need]
    profiles: list[Need]
    secrets: list[Need]
    commands: list[Need]
    cell_tools: list[Need]
    signals: list[Need]
    repositories: list[Need]


def needs_of(graphs: Iterable[PlannedGraph]) -> Needs:
    found: dict[str, dict[str, list[str]]] = {sort: {} for sort in Needs.__struct_fields__}
    # Each body has the hidden node too, and it needs the same there.
    for graph in graphs:
        for node in (own_nodes(graph) if graph.enclosing else graph.nodes).values():
            for sort, needed in dict.fromkeys(_needed(node)):
                found[sort].setdefault(needed, []).append(node_name(node))
    return Needs(**{sort: [Need(*each) for each in sorted(by.items())] for sort, by in found.items()})


def _needed(node: PlannedNode) -> Iterator[tuple[str, str]]:
    yield from (("secrets", name) for name in node.secrets)
    if node.work is not None:
        yield "queues", node.work.lane.queue
    match model := node.model:
        case spec.AgentNode():
            yield from (("tools", name) for name in model.context.tools)
            yield from (("skills", name) for name in model.context.skills)
            if model.profile:
                yield "profiles", " or ".join(names_in(model.profile))
        case spec.TaskNode():
            yield "tasks", model.name
        case spec.ScriptNode():
            command = model.command
            yield "commands", command.strip() if isinstance(command, str) else shlex.join(command)
        case spec.CellNode():
            yield from (("cell_tools", name) for name in model.tools or ())
        case spec.WaitNode(signal=str(name)):
            yield "signals", name
        case spec.WorkspaceNode() if isinstance(
            workspace := node.graph.plan.definition.workspace, spec.Workspace
        ):
            yield "repositories", workspace.repo
