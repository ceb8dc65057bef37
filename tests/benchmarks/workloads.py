"""Each workload: the measurements that it needs, its baselines among them, and its targets."""

from dataclasses import dataclass, field

from tests.benchmarks.jobs import latency, rates
from tests.benchmarks.lab import Case
from tests.benchmarks.targets import PEERS, Target


@dataclass(frozen=True)
class Workload:
    cases: list[Case]
    targets: list[Target] = field(default_factory=list)
    by_default: bool = True


def _on_all(job, setup):
    return [Case(job, system, setup) for system in ("turnout", *PEERS)]


_CHAIN, *_PEER_CHAINS = _on_all(rates.chain, "chain")
_MAP, *_PEER_MAPS = _on_all(rates.one_map, "map")
_AGENTS = Case(rates.agents)


def _map_targets(figure):
    return [Target(figure, "at least", 10, "map", ("dbos",)), Target(figure, "at least", 2, "map", PEERS)]


WORKLOADS = {
    "chain": Workload(
        [_CHAIN, *_PEER_CHAINS],
        [
            Target("chain", "at least", 5, "chain", PEERS),
            Target("chain", "at least", 4, "chain", ("procrastinate",)),
        ],
    ),
    "jobs": Workload(
        _on_all(rates.jobs, "jobs"),
        [
            Target("jobs", "at least", 5, "jobs", ("procrastinate",)),
            Target("jobs", "at least", 2, "jobs", PEERS),
        ],
    ),
    "agents": Workload(
        [_AGENTS, *_PEER_CHAINS],
        [Target("agents", "at least", 1.5, "chain", PEERS), Target("agents", "at least", 2, "chain", PEERS)],
    ),
    "latency": Workload(
        _on_all(latency.latency, "latency"), [Target("latency", "at most", 1, "latency", PEERS)]
    ),
    "map": Workload([_MAP, *_PEER_MAPS], _map_targets("map")),
    "map-large": Workload(
        [_MAP, Case(rates.large_map, setup="map", once=True)],
        [Target("map-large", "at least", 1 / 1.3, "map")],
    ),
    "map-workers": Workload(
        [Case(rates.shared_map, setup="workers"), *_PEER_MAPS], _map_targets("map-workers")
    ),
}
