"""Safeguards that can be taken out of a chaos run's own processes, to show that the checks then fail."""

from types import SimpleNamespace

VARIABLE = "CHAOS_SABOTAGE"


def _token_check():
    from turnout.engine.work import attempts

    attempts.hmac = SimpleNamespace(compare_digest=lambda held, given: True)


def _outcome_unknown():
    from turnout.engine.work import attempts
    from turnout.wire import Failure

    attempts.expire = lambda tree, run, work: attempts._fail_attempt(
        tree, run, work, Failure("lease_expired", "The lease expired.")
    )


def _doubts():
    from turnout.engine.work import attempts

    attempts.is_safe_to_repeat = lambda run: True


def _durable_commits():
    from turnout.store.connections import pools

    pools._SESSION["synchronous_commit"] = "off"


def _guard():
    from turnout.processes.guard import Guard

    Guard.watch = Guard.release = lambda guard, group: None


def _slot_release():
    from turnout.worker.slots import Slots

    release = Slots._release

    def keep_one(slots, count):
        Slots._release = release
        release(slots, count - 1)

    Slots._release = keep_one


SAFEGUARDS = {
    "token-check": _token_check,
    "outcome-unknown": _outcome_unknown,
    "doubts": _doubts,
    "durable-commits": _durable_commits,
    "guard": _guard,
    "slot-release": _slot_release,
}
