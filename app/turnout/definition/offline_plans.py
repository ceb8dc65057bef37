"""Compile plans without a database, from files or from an export."""

from collections.abc import Iterable, Mapping

from turnout import wire
from turnout.definition.loader import Loaded, load
from turnout.definition.plan import Plan
from turnout.errors import Invalid


def link(workflows: Iterable[Loaded], known: Mapping[str, Plan] | None = None) -> dict[str, Plan]:
    """Compile workflows, given children first, and return their plans by name. They have no version.

    `known` has other children, by reference. A name also stands for any version that `known` lacks.
    """
    plans = dict(known or {})
    for loaded in workflows:
        children, problems = {}, []
        for child in loaded.children:
            if plan := plans.get(child) or plans.get(child.partition("@")[0]):
                children[child] = plan
            else:
                problems.append(loaded.problem_at_child(child, f'the workflow "{child}" was not found.'))
        if problems:
            summary = "Each child workflow must be given, or be beside its parent."
            raise Invalid("invalid_workflow", summary, problems)
        name = loaded.definition.name
        plans[name] = Plan(loaded.definition, children, workflow_id=name, version_id=len(plans), version=0)
    return plans


def link_export(export: wire.Export) -> Plan:
    """Compile an export's versions, and return the plan of the last: the one that was exported."""
    plans: dict[tuple[str, int], Plan] = {}
    for each in export.versions:
        children = {child: plans[pin.id, pin.version] for child, pin in each.children.items()}
        definition = load(each.text, published=True).definition
        plan = Plan(definition, children, workflow_id=each.id, version_id=len(plans), version=each.version)
        plan.name = each.name
        plans[each.id, each.version] = plan
    return plan
