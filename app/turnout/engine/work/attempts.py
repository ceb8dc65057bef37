"""Work nodes, from the claim on: the ways in which an attempt ends, and the retries that follow."""

import hmac
import zlib

import msgspec
from msgspec import Struct

from turnout import values
from turnout.definition.model.lanes import CODE_KINDS, EFFECT_KINDS
from turnout.definition.plan import WorkPolicy
from turnout.engine import calls
from turnout.engine.calls import Advance
from turnout.engine.children.counts import is_halted
from turnout.engine.core.facts import AttemptsOf
from turnout.engine.core.scope import enforce, output_scope
from turnout.engine.core.state import AttemptStatus, Detail, EndedAttempt, Lingering, Run, StepError, Work
from turnout.engine.core.steps import complete_step, fail_step
from turnout.engine.core.timers import earliest
from turnout.engine.core.tree import Tree
from turnout.engine.policies import budget, workspace
from turnout.engine.work import offers
from turnout.errors import Conflict, Invalid, Problem
from turnout.values import Value, fingerprint
from turnout.wire import Changes, Failure, Usage

_JITTER = 0.1
_UNCOUNTED_SECONDS = 60
_LAST_ERROR_CHARS = 1000
_CUT_SHORT = ("outcome_unknown", "timeout")


class Report(Struct, gc=False):
    """A claimant's word on its attempt: an output, a failure, or a cell's advance.

    `digest` tells one report from another. `cut_short` says that the code did not run to its end, where the
    failure's code does not say so, and `lingers` that it could not be stopped.
    """

    step: int
    token: str
    digest: str
    output: Value | None = None
    failure: Failure | None = None
    retryable: bool = True
    retry_after: float | None = None
    usage: Usage | None = None
    log: str | None = None
    counted: bool = True
    changes: Changes | None = None
    messages_read: int | None = None
    advance: Advance | None = None
    cut_short: bool = False
    lingers: bool = False


def held_work(run: Run, step: int, token: str) -> Work | None:
    """The run's work, if this token holds it."""
    work = run.work
    if (
        work is None
        or work.step != step
        or not hmac.compare_digest((work.token or " ").encode(), token.encode())
    ):
        return None
    if work.state == "stopping":
        raise _cancelled()
    return work if work.state == "claimed" else None


def refusal(tree: Tree, run: Run, step: int, token: str, digest: str | None = None) -> Conflict | None:
    """Why a token holds nothing. None if it has already delivered this very report."""
    hashed = fingerprint(token)
    for attempt in ended_attempts(tree, run, step):
        if attempt.token != hashed:
            continue
        if attempt.status == "cancelled":
            return _cancelled()
        if attempt.result is not None and digest is not None:
            if attempt.result == digest:
                return None
            return Conflict(
                "different_result", "This claim has already delivered a different result, which stands."
            )
    return Conflict("stale_token", "This token does not hold the work: its attempt has ended. Claim again.")


def accept(tree: Tree, run: Run, report: Report) -> bool:
    """End an attempt with its holder's report. False if that very report was accepted before."""
    work = held_work(run, report.step, report.token)
    if work is None:
        if conflict := refusal(tree, run, report.step, report.token, report.digest):
            raise conflict
        return False

    node, cursor = run.node, run.cursor
    failure, final = report.failure, False
    if failure is None and report.advance is None:
        failure = _broken_contract(run, report)
        if failure is None and (node.writes or report.changes):
            failure, final = workspace.check_report(run, node, report.changes), True
        if failure is None and report.messages_read is not None and report.messages_read < cursor.messages:
            raise Conflict("unread_messages", "The step has new messages. Read them first. The claim stands.")
    scope = output_scope(tree, run, node) if failure is None and cursor.fan is None else {}
    if cursor.detour is not None:
        tree.value(run, cursor.input)

    if cursor.budgeted and report.usage is not None:
        budget.charge(tree, run, report.usage)
    if failure is not None:
        _fail_attempt(tree, run, work, failure, report, final)
    elif cursor.fan is not None and report.advance is not None:
        calls.advance(tree, run, cursor.fan, report.advance, ended(work, "completed", report))
    elif cursor.fan is not None:
        calls.finish(tree, run, cursor.fan, report.output or Value("null"), ended(work, "completed", report))
    else:
        run.work = None
        moved = workspace.after_step(tree, run, node, report.changes, scope) if report.changes else None
        result, then = (None, cursor.detour.then) if cursor.detour else (report.output, None)
        complete_step(tree, run, node, result, scope, Detail(ended(work, "completed", report)), then, moved)
    return True


def _broken_contract(run: Run, report: Report) -> Failure | None:
    """An agent can mend its result, so it keeps its claim. Code would only give the same again."""
    try:
        if report.output is not None:
            enforce(run.node.output_contract, report.output, "The result")
    except StepError as error:
        if run.node.kind in CODE_KINDS:
            return error.failure
        problems = [Problem(**problem) for problem in error.failure.details]
        raise Invalid("contract", "The result breaks its contract. The claim stands.", problems) from None
    return None


def expire(tree: Tree, run: Run, work: Work) -> None:
    """End an attempt whose lease or time has run out."""
    policy = offers.policy_of(run.node)
    tree.revoked = True
    if work.cutoff is not None and work.cutoff <= (work.lease_until or 0):
        _fail_attempt(tree, run, work, timed_out(policy))
    elif policy.retry_safe:
        _fail_attempt(tree, run, work, Failure("lease_expired", f"The lease of {work.worker} expired."))
    else:
        message = f"{work.worker} vanished while it held this step."
        _fail_attempt(tree, run, work, Failure("outcome_unknown", message), final=True)


def is_safe_to_repeat(run: Run) -> bool:
    return offers.policy_of(run.node).retry_safe


def note_lingering(tree: Tree, run: Run, work: Work) -> None:
    """Until its worker says that the code has ended, the attempt keeps its throttle, and no other starts."""
    if run.node.kind in EFFECT_KINDS:
        run.cursor.lingers = True
        until = work.lease_until or 0
        tree.lingering.append(Lingering(work.token or "", run.id, work.worker or "", work.throttle, until))


def timed_out(policy: WorkPolicy) -> Failure:
    return Failure("timeout", f"The attempt took longer than its timeout of {policy.timeout:g}s.")


def ended(work: Work, status: AttemptStatus, report: Report | None = None) -> EndedAttempt:
    attempt = EndedAttempt(
        work.attempt, work.worker or "", work.claimed_at or 0, fingerprint(work.token or ""), status
    )
    if report is not None:
        attempt.result, attempt.usage, attempt.log = report.digest, report.usage, report.log
    return attempt


def _fail_attempt(
    tree: Tree, run: Run, work: Work, failure: Failure, report: Report | None = None, final: bool = False
) -> None:
    policy, now = offers.policy_of(run.node), tree.facts.now
    failure = Failure(failure.code, values.clean(failure.message), work.node, failure.details)
    counted = report is None or report.counted or not report.retryable
    detail = Detail(ended(work, "failed" if counted else "uncounted", report), failure)
    if not policy.retry_safe and (failure.code in _CUT_SHORT or (report and report.cut_short)):
        run.cursor.doubt = True  # Only an attempt that completes will settle it.
    if report and report.lingers:
        note_lingering(tree, run, work)
    if final or (counted and work.attempt >= policy.attempts) or (report and not report.retryable):
        tree.record(run, "attempt.failed", detail)
        if (fan := run.cursor.fan) is None:
            fail_step(tree, run, failure)
        else:  # A cell's calls are stopped first.
            fan.failure, run.work = failure, None
            tree.schedule(run)
        return

    asked = report.retry_after if report else None
    usual = _backoff(policy, work) if counted else _UNCOUNTED_SECONDS
    detail.retry_at = now + (usual if asked is None else asked)
    work.attempt -= not counted
    tree.record(run, "attempt.failed", detail)
    work.token = work.claim_key = work.claimed_at = work.lease_until = work.cutoff = None
    work.last_error = values.clean(failure.message, _LAST_ERROR_CHARS)
    if is_halted(tree, run):
        run.work = None
        tree.schedule(run)
    elif run.cursor.lingers:
        offers.put_off(tree.facts, work, max(detail.retry_at - now, offers.MOMENT_SECONDS))
    elif detail.retry_at <= now and not run.cursor.budgeted:
        offers.make_ready(tree, run, work)
    else:
        work.state = "delayed"
        work.due_at = earliest(detail.retry_at, work.deadline)


def _backoff(policy: WorkPolicy, work: Work) -> float:
    retry = policy.retry
    # The jitter comes from the step's id, so that steps that fail together come back apart.
    jitter = 1 + _JITTER * zlib.crc32(f"{work.id}/{work.attempt}".encode()) / 2**32
    longest = retry.max_delay if retry.gives("max_delay") else max(retry.max_delay, retry.delay)
    return min(retry.delay * retry.backoff ** min(work.attempt - 1, 100) * jitter, longest)


def ended_attempts(tree: Tree, run: Run, step: int) -> list[EndedAttempt]:
    stored = tree.facts.get(AttemptsOf(run.id, step))
    recent = [e.detail for e in tree.entries if e.detail and e.step == step and e.run_id == run.id]
    return stored + [
        attempt for text in recent if (attempt := msgspec.json.decode(text, type=Detail).attempt)
    ]


def _cancelled() -> Conflict:
    return Conflict(
        "claim_cancelled", "The step was cancelled or has passed its deadline. Stop working on it."
    )
