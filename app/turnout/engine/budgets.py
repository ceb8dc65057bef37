"""`limits.tokens` and `limits.cost_usd`: what a workflow's agents may spend, with its descendants'."""

from collections.abc import Iterator

from turnout.engine import offers
from turnout.engine.state import Run
from turnout.engine.tree import Tree
from turnout.wire import Failure, Usage


def charge(tree: Tree, run: Run, usage: Usage) -> None:
    """Only what is known counts. Once a budget is spent, work on offer is called back, to be checked."""
    had_room = overspent(tree, run) is None
    for holder in _holders(tree, run):
        holder.cursor.tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0)
        holder.cursor.cost_usd = round(holder.cursor.cost_usd + (usage.cost_usd or 0), 9)
        tree.changed[holder.id] = holder
    if had_room and overspent(tree, run):
        tree.recalled = True
        for other in tree.runs.values():
            if other.work and other.work.state in offers.UNCLAIMED and other.node.kind == "agent":
                offers.put_off(tree.facts, other.work)
                tree.changed[other.id] = other


def overspent(tree: Tree, run: Run) -> Failure | None:
    raised = tree.root.cursor
    for holder in _holders(tree, run):
        limits, used = holder.graph.plan.definition.limits, holder.cursor
        if limits.tokens and used.tokens >= (most := max(limits.tokens, raised.token_limit)):
            return _spent("tokens", f"{used.tokens:,} tokens, and its limit is {most:,}")
        if limits.cost_usd and used.cost_usd >= (dollars := max(limits.cost_usd, raised.cost_limit)):
            return _spent("cost_usd", f"${used.cost_usd:,.6g}, and its limit is ${dollars:,.6g}")
    return None


def _holders(tree: Tree, run: Run) -> Iterator[Run]:
    if run.cursor.budgeted:
        yield from (one for id in (*(run.ancestors or ()), run.id) if (one := tree.runs[id]).graph.has_budget)


def _spent(limit: str, figures: str) -> Failure:
    message = f"The run has used {figures}. To go on, retry it with a higher limits.{limit}."
    return Failure("limit_exceeded", message, None, {"limit": limit})
