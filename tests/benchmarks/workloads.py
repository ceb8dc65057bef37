"""Each workload: the measurements that it needs, its baselines among them, and its targets."""

from dataclasses import dataclass, field

from tests.benchmarks.jobs import (
    cells,
    collaboration,
    conditions,
    idle,
    latency,
    rates,
    soak,
    wake,
    wide,
    workspaces,
)
from tests.benchmarks.lab import Case
from tests.benchmarks.targets import PEERS, WORKFLOW_PEERS, Target


@dataclass(frozen=True)
class Workload:
    cases: list[Case]
    targets: list[Target] = field(default_factory=list)
    by_default: bool = True


def _on_all(job, setup, peers=WORKFLOW_PEERS):
    return [Case(job, system, setup) for system in ("turnout", *peers)]


_CHAIN, *_PEER_CHAINS = _on_all(rates.chain, "chain")
_MAP, *_PEER_MAPS = _on_all(rates.one_map, "map")
_JOBS = _on_all(rates.jobs, "jobs", PEERS)
_AGENTS = Case(rates.agents)
_ABSURD = ("absurd",)


def _map_targets(figure):
    return [Target(figure, "at least", 6, "map", _ABSURD)]


def _condition(name, case):
    targets = [Target(f"{name} {clean}", "at least", 0.8, clean) for clean in ("chain", "agents")]
    return Workload([_CHAIN, _AGENTS, case], targets)


WORKLOADS = {
    "jobs": Workload(_JOBS, [Target("jobs", "at least", 1, "jobs", ("pgqueuer",))]),
    "jobs-http": Workload([Case(rates.jobs_over_http, setup="jobs")]),
    "chain": Workload([_CHAIN, *_PEER_CHAINS], [Target("chain", "at least", 10, "chain", _ABSURD)]),
    "agents": Workload([_AGENTS, *_PEER_CHAINS], [Target("agents", "at least", 2.5, "chain", _ABSURD)]),
    "throttled": Workload([_CHAIN, Case(rates.throttled)], [Target("throttled", "at least", 0.5, "chain")]),
    "latency": Workload(
        _on_all(latency.latency, "latency"), [Target("latency", "at most", 0.6, "latency", _ABSURD)]
    ),
    "map": Workload([_MAP, *_PEER_MAPS], _map_targets("map")),
    "map-large": Workload(
        [_MAP, Case(rates.large_map, setup="map", patience=600)],
        [Target("map-large", "at least", 1 / 1.3, "map")],
    ),
    "map-workers": Workload(
        [Case(rates.shared_map, setup="workers"), *_PEER_MAPS], _map_targets("map-workers")
    ),
    "aged": _condition("aged", Case(conditions.aged, database=conditions.aged_database)),
    "burst": _condition("burst", Case(conditions.burst)),
    "snapshot": _condition("snapshot", Case(conditions.snapshot)),
    "wake": Workload(
        [Case(wake.wake)],
        [
            Target("new work to a waiting claimant", "under", 10),
            Target("lateness of an agent's retry, at worst", "under", 100),
            Target("lateness of a task's retry, at worst", "under", 100),
            Target("lateness of a timer, at worst", "under", 100),
        ],
    ),
    "cells": Workload(
        [Case(cells.cells)],
        [
            Target("each of 1,000 calls", "at most", 1.5, "each of 100 calls"),
            Target("a cell with one call", "under", 100),
        ],
    ),
    "idle": Workload(
        [Case(idle.idle, once=True)],
        [
            *(Target(f"idle {role}", "under", 1) for role in ("server", "worker")),
            # Room for the pools of a server and a worker, however many callers wait.
            *(Target(f"open {name}", "under", 50) for name in ("claims", "waits for a run", "streams")),
        ],
    ),
    "wide": Workload(
        [
            Case(wide.features, once=True, patience=900),
            Case(wide.browsing, database=conditions.aged_database, once=True),
        ]
    ),
    "sharing": Workload([Case(collaboration.sharing, once=True, patience=900)]),
    "workspaces": Workload(
        [Case(workspaces.workspaces, once=True)],
        [Target(f"workspace, {step}", "at most", 1.5, f"plain git, {step}") for step in workspaces.STEPS],
    ),
    "soak": Workload(
        [Case(soak.soak, once=True, patience=2 * soak.SECONDS)],
        [Target(f"soak, growth of the {role}", "under", 5) for role in ("server", "worker")],
        by_default=False,
    ),
}

TUNED = [
    *_on_all(rates.chain, "chain"),
    *_JOBS,
    *_on_all(rates.one_map, "map"),
    *_on_all(latency.latency, "latency"),
]
