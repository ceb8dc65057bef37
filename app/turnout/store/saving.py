"""Writing what a transaction's transitions changed, in one statement."""

from msgspec import Struct, structs

from turnout.engine.state import Entry, Run, Work
from turnout.engine.tree import Tree
from turnout.store.connections import fetch
from turnout.store.loading import Loader
from turnout.values import dumps


class _Moved(Struct, omit_defaults=True, gc=False):
    id: str
    status: str
    last_seq: int
    cursor: str
    output_seq: int | None = None
    ended_at: float | None = None
    error: str | None = None


class _Started(_Moved, omit_defaults=True, gc=False):
    root_id: str | None = None
    workflow_id: str | None = None
    version_id: int | None = None
    graph: str | None = None
    priority: int | None = None
    input_seq: int | None = None
    parent_id: str | None = None
    parent_step: int | None = None
    position: int | None = None
    ancestors: list[str] | None = None
    key: str | None = None
    request_hash: str | None = None
    started_by: str | None = None
    labels: str | None = None


async def save(loaded: Loader) -> None:
    connection, now = loaded.connection, loaded.facts.now
    started: list[_Started] = []
    moved: list[_Moved] = []
    entries: list[Entry] = []
    work: list[Work] = []
    finished: list[str] = []
    for tree in loaded.trees.values():
        if (
            tree.items
            or tree.stopping
            or tree.pause_changed
            or tree.signals
            or tree.signals_used
            or tree.seats
        ):
            await _save_the_rare(loaded, tree)
        entries += tree.entries
        for id, run in tree.changed.items():
            error = dumps(run.error) if run.error else None
            state = (id, run.status, run.last_seq, dumps(run.cursor), run.output_seq, run.ended_at, error)
            if id in loaded.stored:
                moved.append(_Moved(*state))
            else:
                started.append(_Started(*state, *_fixed(run)))  # type: ignore[arg-type]
            if run.work is not None:
                work.append(run.work)
            elif id in loaded.with_work:
                finished.append(id)
    if started or moved:
        await fetch(
            connection,
            "save_transitions",
            now=now,
            started=dumps(started),
            moved=dumps(moved),
            entries=dumps(entries),
            work=dumps(work),
            finished=dumps(finished),
        )


async def _save_the_rare(loaded: Loader, tree: Tree) -> None:
    """This goes first, while the stored runs still show the way down to every live descendant."""
    connection, root = loaded.connection, tree.root.id
    for run_id in tree.stopping:
        await fetch(connection, "mark_stopping", run=run_id, now=loaded.facts.now)
    for run_id, step, start, items in tree.unstarted_items():
        await fetch(
            connection, "save_items", run=run_id, step=step, start=start, items=dumps([i.text for i in items])
        )
    for signal in tree.signals:
        await fetch(connection, "add_signal", **structs.asdict(signal))
    for (run_id, name), seq in tree.signals_used.items():
        await fetch(connection, "use_signals", run=run_id, name=name, seq=seq)
    for (panel, worker), seat in tree.seats.items():
        await fetch(connection, "take_seat", root=root, panel=panel, worker=worker, seat=seat)
    if tree.pause_changed and tree.root.status == "paused":
        await fetch(connection, "repark_tree", root=root, states=["ready", "throttled"], becomes="parked")
    elif tree.pause_changed:
        rows = await fetch(connection, "repark_tree", root=root, states=["parked"], becomes="ready")
        loaded.resumed_lanes.update(lane for (lane,) in rows)


def _fixed(run: Run) -> tuple[object, ...]:
    plan, origin = run.graph.plan, run.origin
    return (
        run.root_id,
        plan.workflow_id,
        plan.version_id,
        run.graph.path,
        run.priority,
        run.input_seq,
        run.parent_id,
        run.parent_step,
        run.position,
        run.ancestors,
        origin.key,
        origin.request_hash,
        origin.started_by,
        origin.labels,
    )
