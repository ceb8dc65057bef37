"""From a run's entries in the history to its steps, with their attempts and answers."""

from typing import Any

from turnout import wire
from turnout.engine.core.state import Detail, EndedAttempt, Run, step_id
from turnout.service.runs.views import moment, raw
from turnout.store.tables.rows import read_detail

_NO_DETAIL = Detail()
_STEP_ENDINGS: dict[str, Any] = {
    "step.completed": "completed",
    "step.failed": "failed",
    "step.cancelled": "cancelled",
}


def fold_steps(run: Run, entries: list[tuple[Any, ...]]) -> list[wire.Step]:
    steps: dict[int, wire.Step] = {}
    for run_id, _, type, number, node_id, at, text, value, result in entries:
        detail = read_detail(text) if text else _NO_DETAIL
        if type == "step.started":
            node = run.graph.nodes[node_id]
            id = step_id(run_id, number)
            steps[number] = wire.Step(
                id,
                run_id,
                node_id,
                node.kind,
                node.model.label,
                "running",
                raw(value),
                None,
                None,
                at,
                None,
                [],
                commit=detail.commit,
                input_digest=detail.input_digest,
            )
        if (step := steps.get(number)) is None:
            continue
        if type == "step.answered":
            step.answers.append(wire.Answer(detail.by or "", at, raw(value)))
        elif type == "workspace.changed":
            step.made_commit, step.changes = detail.commit, raw(value)
        elif detail.attempt is not None and (type != "cell.advanced" or detail.attempt.log):
            step.attempts.append(_attempt(detail.attempt, detail, at))
        step.children = detail.children or step.children
        step.reused_from = detail.reused_from or step.reused_from
        if type in _STEP_ENDINGS:
            step.result, step.outcome = raw(result), detail.outcome
            step.status, step.output, step.error, step.ended_at = (
                _STEP_ENDINGS[type],
                raw(value),
                detail.error,
                at,
            )
        elif type == "run.retried":
            step.status, step.output, step.error, step.ended_at = "running", None, None, None
        elif detail.resolved is not None:
            step.resolution = wire.Resolution(detail.resolved, detail.by or "", at)
            if detail.resolved == "done":
                step.status, step.output, step.error = "completed", raw(value), None

    current = steps.get(run.cursor.step)
    if current is not None and run.ended_at is not None:
        current.in_doubt = run.cursor.doubt
    if current is not None and current.ended_at is None:
        _show_live(current, run)
    return list(steps.values())


def _attempt(ended: EndedAttempt, detail: Detail, at: Any) -> wire.Attempt:
    error = detail.error if ended.status in ("failed", "uncounted") else None
    return wire.Attempt(
        ended.number, ended.worker, ended.status, moment(ended.started_at), at, error, ended.usage, ended.log
    )


def _show_live(step: wire.Step, run: Run) -> None:
    work, fan = run.work, run.cursor.fan
    if fan is not None:
        step.children = fan.progress()
    elif work is not None and work.state == "claimed":
        step.attempts.append(
            wire.Attempt(work.attempt, work.worker or "", "running", moment(work.claimed_at or 0), None)
        )
    else:
        step.status = "waiting"
