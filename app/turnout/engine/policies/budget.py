"""`limits.tokens` and `limits.cost_usd`: what a workflow's agents may spend, with its descendants'."""

from collections.abc import Iterator

from turnout.definition.wording import show
from turnout.engine.core.state import Run
from turnout.engine.core.tree import Tree
from turnout.engine.work import offers
from turnout.wire import Failure, ModelUsage, Usage


def charge(tree: Tree, run: Run, usage: Usage) -> None:
    """Once a budget is spent, or cannot be counted, work on offer is called back, to be checked."""
    uncounted = [part for part in unpriced(usage) if part.input_tokens or part.output_tokens]
    for holder in _holders(tree, run):
        had_room = _past_limit(tree, holder) is None
        holder.cursor.tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0)
        holder.cursor.cost_usd = round(holder.cursor.cost_usd + (usage.cost_usd or 0), 9)
        if uncounted and holder.graph.plan.definition.limits.cost_usd:
            holder.cursor.unpriced = uncounted[0].model or ""
        tree.changed[holder.id] = holder
        if had_room and _past_limit(tree, holder):
            _recall(tree)


def unpriced(usage: Usage) -> list[ModelUsage]:
    """The parts that have their tokens and no cost. A cost that only the total gives covers them all."""
    parts = usage.models or [usage]
    if usage.cost_usd is not None and all(part.cost_usd is None for part in parts):
        return []
    return [
        part
        for part in parts
        if part.cost_usd is None and None not in (part.input_tokens, part.output_tokens)
    ]


def overspent(tree: Tree, run: Run) -> Failure | None:
    for holder in _holders(tree, run):
        if failure := _past_limit(tree, holder):
            return failure
    return None


def _past_limit(tree: Tree, holder: Run) -> Failure | None:
    limits, used, raised = holder.graph.plan.definition.limits, holder.cursor, tree.root.cursor
    if limits.tokens and used.tokens >= (most := max(limits.tokens, raised.token_limit)):
        return _spent("tokens", f"{used.tokens:,} tokens, and its limit is {most:,}")
    if limits.cost_usd and used.cost_usd >= (dollars := max(limits.cost_usd, raised.cost_limit)):
        return _spent("cost_usd", f"${used.cost_usd:,.6g}, and its limit is ${dollars:,.6g}")
    return None if used.unpriced is None else _uncountable(used.unpriced)


def _recall(tree: Tree) -> None:
    """The store does the same for the work that is not in hand."""
    tree.recalled = True
    for run in tree.runs.values():
        if run.work and run.work.state in offers.UNCLAIMED and run.node.kind == "agent":
            offers.put_off(tree.facts, run.work)
            tree.changed[run.id] = run


def _holders(tree: Tree, run: Run) -> Iterator[Run]:
    if run.cursor.budgeted:
        yield from (one for id in (*(run.ancestors or ()), run.id) if (one := tree.runs[id]).graph.has_budget)


def _spent(limit: str, figures: str) -> Failure:
    message = f"The run has used {figures}. To go on, retry it with a higher limits.{limit}."
    return Failure("limit_exceeded", message, None, {"limit": limit})


def _uncountable(model: str) -> Failure:
    whose = f"of the model {show(model)}, which has no known price" if model else "and named no model"
    message = (
        f"limits.cost_usd cannot be counted: an agent used tokens {whose}. "
        "Give its profile `prices` (0 for a free model) and restart it, or have it report cost_usd. "
        "Then retry the run."
    )
    return Failure("limit_exceeded", message, None, {"unpriced_model": model or None})
