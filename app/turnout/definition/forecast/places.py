"""What a forecast calls graphs and nodes."""

from turnout.definition.plan import SETTLING, PlannedGraph, PlannedNode


def graph_name(graph: PlannedGraph) -> str:
    """As in review, review@3 or review/check/style. A workflow that is read from a file has no version."""
    plan = graph.plan
    return (f"{plan.name}@{plan.version}" if plan.version else plan.name) + graph.path


def written(graph: PlannedGraph) -> dict[str, PlannedNode]:
    """Its nodes, but for the hidden one."""
    return {id: node for id, node in graph.nodes.items() if id != SETTLING}


def node_name(node: PlannedNode) -> str:
    return graph_name(node.graph) if node.graph.lone else f"{graph_name(node.graph)}/{node.id}"
