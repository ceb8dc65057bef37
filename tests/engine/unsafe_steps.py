"""What must hold of unsafe steps, worked out from the history alone and not from the engine's marks."""

from tests.support.memory import detail_of


def is_cut_short(memory, entry):
    """Whether this entry says that an unsafe attempt ended with its outcome unknown."""
    detail = detail_of(entry)
    if detail.attempt is None or memory.runs[entry.run_id].graph.nodes[entry.node].work.retry_safe:
        return False
    return detail.attempt.status == "cancelled" or (detail.error and detail.error.code == "outcome_unknown")


def unresolved(memory):
    """The steps in doubt, by run. On the way, it checks that none was repeated or taken for a failure."""
    doubts = {}
    for entry in memory.history.values():
        run, detail = memory.runs[entry.run_id], detail_of(entry)
        assert not (detail.attempt and run.id in doubts), "a step in doubt was repeated"
        if is_cut_short(memory, entry):
            doubts[run.id] = entry.step
        elif entry.type == "step.resolved":
            del doubts[run.id]
        elif entry.type == "step.rerouted":
            node = run.graph.nodes[entry.node]
            below = [id for id in doubts if memory.runs[id].parent_id == run.id]
            if doubts.pop(run.id, None) or entry.step in (memory.runs[id].parent_step for id in below):
                routes = node.model.on_failure
                assert isinstance(routes, dict) and "outcome_unknown" in routes, (
                    "a doubt was taken for a failure"
                )
    assert not any(work.run_id in doubts for work in memory.work()), "a step in doubt is on offer"
    return doubts


def fork_would_repeat(memory, run_id, step):
    def is_redone(run):
        if run.id == run_id or run.parent_id is None:
            return run.id == run_id
        return run.parent_step >= step if run.parent_id == run_id else is_redone(memory.runs[run.parent_id])

    run = memory.runs[run_id]
    if run.cursor.resolved_with or (run.work and run.work.token and not run.node.work.retry_safe):
        return True
    return any(is_redone(memory.runs[id]) for id in unresolved(memory))


def check_only_orders_cut_code_short(memory):
    """Running code is taken away by a cancel or a deadline at or above it, and never by a failure."""
    cancelled = {e.run_id for e in memory.history.values() if e.type == "run.cancelled" and detail_of(e).by}

    def may_be_forced(run, step):
        node = run.graph.nodes[memory.history[run.id, step].node]
        if run.id in cancelled or node.model.deadline or run.graph.plan.definition.limits.deadline:
            return True
        return run.parent_id is not None and may_be_forced(memory.runs[run.parent_id], run.parent_step)

    for entry in memory.history.values():
        run, attempt = memory.runs[entry.run_id], detail_of(entry).attempt
        if (
            attempt
            and attempt.status == "cancelled"
            and run.graph.nodes[entry.node].kind in ("script", "task")
        ):
            assert may_be_forced(run, entry.step), "a failing step cut running code short"
