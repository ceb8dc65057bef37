"""Choosing the kind of batch that takes a command."""

from typing import Any

from turnout.store.write.batch import Batch
from turnout.store.write.commands import Command
from turnout.store.write.guarded.claims import GuardedClaims
from turnout.store.write.guarded.transitions import GuardedResults, GuardedStarts
from turnout.store.write.last_seen import LastSeen

KINDS = (Batch, GuardedStarts, GuardedClaims, GuardedResults)


def batch_for(command: Command[Any], seen: LastSeen) -> type[Batch]:
    """Any command for a run ends what was seen of that run."""
    command.held = seen.held.pop(command.run_id, None) if command.run_id else None
    if not (command.guardable and seen.has_clock) or command.maybe_committed:
        return Batch
    if command.run_id:
        return Batch if command.held is None or command.held.node in seen.needs_lock else GuardedResults
    if command.demand:
        return Batch if command.demand.claimant.capabilities in seen.needs_lock else GuardedClaims
    workflows = {start.workflow_id for start in command.starts}
    return Batch if any(id in seen.needs_lock for id in workflows) else GuardedStarts
