"""The results as Markdown."""

import os
import platform
import re
from collections import defaultdict
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from statistics import median

import psutil
import psycopg

from tests.benchmarks.figures import Figure
from tests.benchmarks.settings import CHOSEN
from tests.benchmarks.targets import MEMORY_MB, PEERS

_VERDICTS = {True: "yes", False: "**no**", None: "not known"}
_ROLES = ("client", "server", "worker", "postgres", "proxy")
_PACKAGES = {"absurd": "absurd-sdk"}


class Results:
    """Every round's figures, by name and system."""

    def __init__(self):
        self.rounds = defaultdict(list)

    def add(self, system, figures):
        for figure in figures:
            self.rounds[figure.name, system].append(figure)

    def medians(self):
        """Memory is the exception: it is the highest of any round."""
        return {
            key: Figure(
                first.name,
                median(figure.value for figure in rounds),
                first.unit,
                first.size,
                {role: median(figure.cpu_seconds[role] for figure in rounds) for role in first.cpu_seconds},
                {role: max(figure.peak_mb[role] for figure in rounds) for role in first.peak_mb},
            )
            for key, rounds in self.rounds.items()
            for first in rounds[:1]
        }


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def targets_table(results, targets):
    medians, rows = results.medians(), []
    systems = [peer for peer in PEERS if any(system == peer for _, system in medians)]
    for target in targets:
        own, ratio = medians.get((target.figure, "turnout")), target.ratio(medians)
        peers = (medians.get((target.of, system)) for system in systems)
        rows.append(
            [
                target.figure,
                f"{number(own.value)} {own.unit}" if own else "",
                *(number(peer.value) if peer and target.systems != ("turnout",) else "" for peer in peers),
                f"{ratio:.2f}x" if ratio else "",
                str(target),
                _VERDICTS[target.is_met(medians)],
            ]
        )
    header = [
        "Workload",
        "turnout",
        *systems,
        "Ratio",
        "Target",
        "Met",
    ]
    for role in ("server", "worker"):
        peaks = [(own.peak_mb[role], name) for (name, system), own in medians.items() if system == "turnout"]
        if peaks:
            peak, name = max(peaks)
            row = [f"{role}'s peak memory (in {name})", f"{peak:.0f} MB", *[""] * (len(header) - 4)]
            rows.append([*row, f"under {MEMORY_MB}", _VERDICTS[peak < MEMORY_MB]])
    return table(header, rows)


def details_table(results):
    rows = []
    for (name, system), figure in results.medians().items():
        cpu, peaks = figure.cpu_seconds, figure.peak_mb
        rows.append(
            [
                name,
                system,
                f"{number(figure.value)} {figure.unit}",
                " / ".join(number(each.value) for each in results.rounds[name, system]),
                f"{figure.size:,}",
                *(number(cpu[role] / figure.size * 1e6) if role in cpu else "" for role in _ROLES),
                *(f"{peaks[role]:.0f}" if role in peaks else "" for role in ("server", "worker")),
            ]
        )
    roles = [f"{role} µs" for role in _ROLES]
    header = ["Figure", "System", "Median", "Rounds", "Size", *roles, "server MB", "worker MB"]
    note = "CPU time is for each unit of the size, such as a step. Memory is the peak of the largest process."
    return f"{note}\n\n{table(header, rows)}"


def settings_table(cases):
    rows = [
        [
            f"{system} {version(_PACKAGES.get(system, system))}",
            setup,
            str(CHOSEN[system][setup]),
        ]
        for system, setup in sorted({(case.system, case.setup) for case in cases})
    ]
    return table(["System", "Job", "Settings"], rows)


def record(machine, results, cases, failed):
    settings = defaultdict(dict)
    for case in cases:
        settings[case.system][case.setup] = asdict(CHOSEN[case.system][case.setup])
    figures = [
        {"system": system, "round": round, **asdict(figure)}
        for (_, system), rounds in results.rounds.items()
        for round, figure in enumerate(rounds, 1)
    ]
    return {"machine": machine, "settings": settings, "figures": figures, "failed": failed}


def describe_machine(url):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    names = ["server_version", "fsync", "synchronous_commit", "shared_buffers"]
    with psycopg.connect(url) as connection:
        settings = connection.execute(
            "SELECT name, current_setting(name) FROM unnest(%s::text[]) name", [names]
        )
        postgres = ", ".join(f"{name} {value}" for name, value in settings)
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} {platform.release()}, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start. "
        f"Postgres: {postgres}."
    )
