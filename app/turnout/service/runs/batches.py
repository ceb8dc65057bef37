"""Making a batch of starts safe to repeat by one key.

A batch starts all of its runs or none, so it is enough to store the key with the first. The others' ids count
up from that run's, which is how a repeat finds them.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from turnout import values, wire
from turnout.definition.plan import Plan
from turnout.engine.core.state import Origin, Run
from turnout.service.runs.start import NewRun, Start, prepare
from turnout.store.write.batch import new_id
from turnout.store.write.loader import Loader


def start_batch(
    requests: Sequence[wire.StartRun], plans: Sequence[Plan], started_by: str, key: str | None
) -> Start:
    """Check a batch's requests, each against its plan, and return the command that starts them."""
    if key is None or not requests:
        return Start(_prepared(requests, plans, started_by))
    if any(request.key for request in requests) or any(plan.key_rules.merges for plan in set(plans)):
        # Some may be given earlier runs, whose ids follow no rule. So each needs a key of its own.
        keyed = [
            request if request.key else replace(request, key=f"{key}:{index}" if index else key)
            for index, request in enumerate(requests)
        ]
        return Start(_prepared(keyed, plans, started_by))
    runs = _prepared(requests, plans, started_by, _ids_from(new_id(), len(requests)))
    asked = [replace(request, traceparent=None) if request.traceparent else request for request in requests]
    runs[0].origin = Origin(key, values.digest(asked), started_by, runs[0].origin.labels)
    return _StartByFirstKey(runs)


class _StartByFirstKey(Start):
    def apply(self, loaded: Loader) -> list[Run | str]:
        first = self._runs[0]
        if (earlier := self._earlier_start(loaded, first, {})) is None:
            return super().apply(loaded)
        return [*_ids_from(earlier, len(self._runs))]


def _prepared(
    requests: Sequence[wire.StartRun], plans: Sequence[Plan], started_by: str, ids: Sequence[str] = ()
) -> list[NewRun]:
    return [
        prepare(request, plans[index], started_by, f"$.runs[{index}]", ids[index] if ids else None)
        for index, request in enumerate(requests)
    ]


def _ids_from(first: str, count: int) -> list[str]:
    """Return this id and those that follow it. They differ only in their last 32 bits, which are random."""
    head, tail = first[:-8], int(first[-8:], 16)
    return [f"{head}{number & 0xFFFFFFFF:08x}" for number in range(tail, tail + count)]
