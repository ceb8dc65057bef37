"""`human` nodes: answers from people, and approvals that need several of them."""

from datetime import UTC, datetime

from turnout.definition.kinds import node_outcomes
from turnout.definition.models import HumanNode
from turnout.engine import attempts
from turnout.engine.cursor import Answer
from turnout.engine.facts import SeatOf, ValueAt
from turnout.engine.scope import build, output_scope
from turnout.engine.state import Detail, EndedAttempt, Run, StepError
from turnout.engine.steps import complete_step, fail_step
from turnout.engine.tree import Tree
from turnout.errors import Conflict, Invalid
from turnout.values import Value, fingerprint


def check_binding(run: Run, step: int, commit: str | None, input_digest: str | None) -> None:
    """An answer that says what it judged must have judged what the step shows."""
    cursor = run.cursor
    if cursor.step != step or run.ended_at is not None:
        return
    if commit is not None and not (cursor.commit or "").startswith(commit.lower()):
        shown = f"the commit {cursor.commit}" if cursor.commit else "no commit"
        raise Conflict(
            "stale_approval", f"The answer is for the commit {commit}, but the step is about {shown}."
        )
    if input_digest not in (None, cursor.input_digest):
        raise Conflict("stale_approval", "The answer is for another input than the step's.")


def answer(tree: Tree, run: Run, step: int, by: str, output: Value, digest: str) -> None:
    """The first outcome needs `approvals` people, and any other decides at once. A repeat changes nothing."""
    work, node, cursor, facts = run.work, run.node, run.cursor, tree.facts
    if work is None or work.step != step or work.state in ("timer", "stopping"):
        if any(one.worker == by and one.result == digest for one in attempts.ended_attempts(tree, run, step)):
            return
        raise Conflict("not_available", "This step has ended, so it takes no more answers.")
    if not isinstance(node.model, HumanNode):
        raise Conflict("not_human", f"This is {node.kind} work, which is claimed and not answered.")
    if work.deadline is not None and work.deadline <= facts.now:
        raise Conflict("not_available", "This step has passed its deadline, so it takes no more answers.")
    if work.state == "parked":
        raise Conflict("paused", "The run is paused. Answer once it has been resumed.")
    if node.output_contract is not None and (problems := node.output_contract.problems(output.data)):
        raise Invalid("contract", "The answer does not fit the form.", problems)

    outcomes = node_outcomes(node.model)
    approves = not outcomes or output.data["outcome"] == outcomes[0]
    for earlier in cursor.answers:
        if earlier.by == by and earlier.digest == digest:
            return
        if earlier.by == by and approves:
            raise Conflict(
                "already_answered", f"{by} has already approved. The rest must come from other people."
            )
    if work.panel is not None:
        taken = tree.seats.get((work.panel, by)) or facts.get(SeatOf(run.id, work.panel, by))
        if taken not in (None, work.seat):
            raise Conflict(
                "already_answered", f"{by} has answered a sibling, and each must go to someone else."
            )
    facts.require([ValueAt(run.id, earlier.seq) for earlier in cursor.answers])
    scope = output_scope(tree, run, node)

    if work.panel is not None and work.seat is not None:
        tree.seats[work.panel, by] = work.seat
    work.attempt += 1
    work.worker = by
    record = EndedAttempt(work.attempt, by, facts.now, fingerprint(facts.new_token()), result=digest)
    seq = tree.keep(tree.record(run, "step.answered", Detail(record, by=by)), output)
    cursor.answers.append(Answer(by, facts.now, seq, digest))
    if approves and len(cursor.answers) < node.model.approvals:
        return

    given = [
        {
            "by": one.by,
            "at": datetime.fromtimestamp(one.at, UTC).isoformat(),
            "output": tree.value(run, one.seq).data,
        }
        for one in cursor.answers
    ]
    run.work = None
    try:
        result = build({**output.data, "answers": given}, "The step's result")
    except StepError as error:
        fail_step(tree, run, error.failure)
    else:
        complete_step(tree, run, node, result, scope)
