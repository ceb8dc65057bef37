"""`human` nodes: answers from people, and approvals that need several of them."""

from collections import Counter
from datetime import UTC, datetime

from msgspec import Struct

from turnout.definition.model.approvals import differences, identity_of, personal_fields
from turnout.definition.model.kinds import node_outcomes
from turnout.definition.model.spec import HumanNode
from turnout.engine.core.cursor import Answer, Cursor
from turnout.engine.core.facts import AssignedChild, ValueAt
from turnout.engine.core.scope import Scope, build, output_scope
from turnout.engine.core.state import Detail, EndedAttempt, Run, StepError
from turnout.engine.core.steps import complete_step, fail_step
from turnout.engine.core.tree import Tree
from turnout.engine.work import attempts
from turnout.errors import Conflict, Invalid
from turnout.values import Json, Value, equality_key, fingerprint


class Tally(Struct):
    """How an approval that did not decide its step was counted. `agreeing` includes it.

    `differences` has, for each other person whose answer does not agree with it, the fields that differ.
    """

    agreeing: int
    needed: int
    differences: dict[str, list[str]]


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


def answer(tree: Tree, run: Run, step: int, by: str, output: Value, digest: str) -> Tally | None:
    """Record a person's answer. Gives how it was counted, or None once the step is decided.

    The first outcome needs `approvals` people whose answers agree, and any other decides at once. A person's
    new answer replaces their last one, so a disagreement can always be settled. A repeat changes nothing.
    """
    work, node, cursor, facts = run.work, run.node, run.cursor, tree.facts
    if work is None or work.step != step or work.state in ("timer", "stopping"):
        if any(one.worker == by and one.result == digest for one in attempts.ended_attempts(tree, run, step)):
            return None
        raise Conflict("not_available", "This step has ended, so it takes no more answers.")
    if not isinstance(node.model, HumanNode):
        raise Conflict("not_human", f"This is {node.kind} work, which is claimed and not answered.")
    if work.deadline is not None and work.deadline <= facts.now:
        raise Conflict("not_available", "This step has passed its deadline, so it takes no more answers.")
    if work.state == "parked":
        raise Conflict("paused", "The run is paused. Answer once it has been resumed.")
    if node.output_contract is not None and (problems := node.output_contract.problems(output.data)):
        raise Invalid("contract", "The answer does not fit the form.", problems)

    person, standing = identity_of(by), standing_answers(cursor)
    facts.require([ValueAt(run.id, earlier.seq) for earlier in standing.values()])
    outputs = {who: tree.value(run, earlier.seq).data for who, earlier in standing.items()}
    outcomes, personal = node_outcomes(node.model), personal_fields(node.model)
    approves = not outcomes or output.data["outcome"] == outcomes[0]
    differing = {who: differences(output.data, theirs, personal) for who, theirs in outputs.items()}
    agreeing = [earlier for who, earlier in standing.items() if who != person and not differing[who]]
    tally = Tally(
        len(agreeing) + 1,
        node.model.approvals,
        {standing[who].by: fields for who, fields in differing.items() if who != person and fields},
    )
    if person in standing and standing[person].digest == digest:
        return tally
    if person in standing and approves and not differing[person]:
        raise Conflict(
            "already_answered",
            f"{standing[person].by} has already approved. The rest must come from other people.",
        )
    if work.distinct_step is not None:
        taken = tree.distinct_workers.get((work.distinct_step, person)) or facts.get(
            AssignedChild(run.id, work.distinct_step, person)
        )
        if taken not in (None, work.distinct_child):
            raise Conflict(
                "already_answered", f"{by} has answered a sibling, and each must go to someone else."
            )
    scope = output_scope(tree, run, node)

    if work.distinct_step is not None and work.distinct_child is not None:
        tree.distinct_workers[work.distinct_step, person] = work.distinct_child
    work.worker = by
    record = EndedAttempt(work.attempt + 1, by, facts.now, fingerprint(facts.new_token()), result=digest)
    seq = tree.keep(tree.record(run, "step.answered", Detail(record, by=by)), output)
    given = Answer(by, facts.now, seq, digest)
    if approves and tally.agreeing < tally.needed:
        cursor.answers = [*(earlier for who, earlier in standing.items() if who != person), given]
        work.attempt = _most_agreeing([*(outputs | {person: output.data}).values()], personal)
        return tally

    cursor.answers = [*(agreeing if approves else standing.values()), given]
    _decide(tree, run, output, scope)
    return None


def standing_answers(cursor: Cursor) -> dict[str, Answer]:
    """Each person's latest answer to the current step, by their identity."""
    return {identity_of(given.by): given for given in cursor.answers}


def _most_agreeing(outputs: list[Json], personal: list[str]) -> int:
    shared = ({name: value for name, value in one.items() if name not in personal} for one in outputs)
    return max(Counter(map(equality_key, shared)).values())


def _decide(tree: Tree, run: Run, output: Value, scope: Scope) -> None:
    """End the step with this answer, and with the cursor's answers as its record."""
    given = [
        {
            "by": one.by,
            "at": datetime.fromtimestamp(one.at, UTC).isoformat(),
            "output": tree.value(run, one.seq).data,
        }
        for one in run.cursor.answers
    ]
    run.work = None
    try:
        result = build({**output.data, "answers": given}, "The step's result")
    except StepError as error:
        fail_step(tree, run, error.failure)
    else:
        complete_step(tree, run, run.node, result, scope)
