"""The end of a transaction: its Procrastinate jobs, and its notifications."""

from turnout.definition.lanes import CODE_KINDS, Lane
from turnout.store import jobs
from turnout.store import notifications as topics
from turnout.store.claiming import Claims
from turnout.store.connections import Connection, fetch
from turnout.store.lanes import Lanes
from turnout.store.loading import Loader
from turnout.values import dumps

SWEEP_SECONDS = 1.0


async def announce(loaded: Loader, claims: Claims, lanes: Lanes) -> None:
    soon = loaded.facts.now + 2 * SWEEP_SECONDS
    claimed = {work.run_id for _, work, _ in claims.granted}
    about_runs = {topics.tree_changed(work.root_id) for _, work, _ in claims.granted}
    about_work: set[str] = set()
    let_through = {lane for run_id, lane in claims.throttles.let_through.items() if run_id not in claimed}
    ready = claims.undrained | loaded.resumed_lanes | let_through
    if claims.put_off or (claims.throttles.next_look or soon) < soon:
        about_work.add(topics.DUE)
    for tree in loaded.trees.values():
        if tree.changed:
            about_runs.add(topics.tree_changed(tree.root.id))
        if tree.revoked or tree.stopping:
            about_work.update((topics.REVOKED, topics.DUE))
        for run in tree.changed.values():
            work = run.work
            if run.ended_at is not None:
                about_runs.add(topics.run_ended(run.id))
            elif work is not None:
                if work.state == "ready" and work.lane is not None and run.id not in claimed:
                    ready.add(work.lane)
                if work.due_at is not None and work.due_at < soon:
                    about_work.add(topics.DUE)
    await publish(loaded.connection, [lanes.by_id[id] for id in ready - lanes.paused], about_work, about_runs)


async def publish(
    connection: Connection, ready: list[Lane], about_work: set[str], about_runs: set[str]
) -> None:
    """Send the notifications, and see that each lane of code with ready work has a job waiting."""
    queues = {jobs.job_queue(lane): lane for lane in ready if lane.kind in CODE_KINDS}
    about_work.update(
        topics.lane_ready(lane.identity()) if lane.kind in CODE_KINDS else topics.OFFERED for lane in ready
    )
    notices = topics.notices(topics.WORK, about_work) + topics.notices(topics.RUNS, about_runs)
    if not notices:
        return
    [(short, _)] = await fetch(
        connection,
        "announce",
        queues=dumps(list(queues)),
        enough_jobs=jobs.ENOUGH_JOBS,
        notices=dumps(notices),
    )
    if short:
        await jobs.defer(connection, [queues[name] for name in short])
