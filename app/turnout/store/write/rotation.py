"""Round robin between queues: when this process last served each queue to each kind of claimant."""

from collections.abc import Iterable

from turnout.definition.model.lanes import Capabilities
from turnout.store.tables.lanes import Lanes
from turnout.values import dumps


class Rotation:
    """Each process keeps its own, so claims share no row. One that forgets it serves the oldest work next."""

    def __init__(self, lanes: Lanes, capabilities: Capabilities) -> None:
        self._lanes = lanes
        self._turns = lanes.served.setdefault(capabilities, {})

    def describe(self, lane_ids: Iterable[int]) -> str:
        """These lanes as JSON for `lock_ready`, each with its queue and when that was last served."""
        queues = ((id, self._lanes.by_id[id].queue) for id in lane_ids)
        return dumps([{"id": id, "queue": queue, "served": self._turns.get(queue)} for id, queue in queues])

    def served(self, lane_id: int, sort_key: int) -> None:
        self._turns[self._lanes.by_id[lane_id].queue] = sort_key
