"""What a job reports: a number, with the CPU time and the memory that it took."""

import re
import resource
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    size: int = 1  # how many steps, samples or connections the value rests on
    cpu_seconds: dict[str, float] = field(default_factory=dict)  # by role, for all of `size`
    peak_mb: dict[str, float] = field(default_factory=dict)  # by role, of its largest process


@dataclass
class Span:
    seconds: float = 0
    cpu_seconds: dict[str, float] = field(default_factory=dict)


class Meter:
    """Reads the processes of one measurement, by role: client, server, worker, postgres and proxy."""

    def __init__(self, postmaster):
        self.processes = defaultdict(list, postgres=[psutil.Process(postmaster)])

    def watch(self, role, pid):
        self.processes[role].append(psutil.Process(pid))

    @contextmanager
    def span(self):
        span, before = Span(), self._cpu_seconds()
        client, began = _client_seconds(), time.perf_counter()
        yield span
        span.seconds = time.perf_counter() - began
        span.cpu_seconds["client"] = _client_seconds() - client
        span.cpu_seconds |= {role: after - before[role] for role, after in self._cpu_seconds().items()}

    def figure(self, name, value, unit, size=1, span=None):
        """Its peaks cover all the time since the figure before it, or since the processes began."""
        peaks = {
            role: max(map(_take_peak_mb, processes))
            for role, processes in self.processes.items()
            if role in ("server", "worker")
        }
        return Figure(name, value, unit, size, span.cpu_seconds if span else {}, peaks)

    def _cpu_seconds(self):
        return {role: sum(map(_family_seconds, group)) for role, group in self.processes.items()}


def _client_seconds():
    """Its ended children are calls of the CLI. Servers and workers, which live on, are not counted."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _family_seconds(process):
    """With its children, living and ended: Postgres's backends, or a worker's scripts."""
    seconds = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess, OSError):
            ended = member.cpu_times()
            # Linux's id for a process's CPU clock, which is exact where `cpu_times` counts 10 ms ticks.
            seconds += time.clock_gettime(~member.pid << 3 | 2) + ended.children_user + ended.children_system
    return seconds


def _take_peak_mb(process):
    """Linux keeps the high-water mark, so no spike falls between samples. Writing 5 resets it."""
    folder = Path("/proc", str(process.pid))
    kilobytes = re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[1]
    (folder / "clear_refs").write_text("5")
    return int(kilobytes) * 1024 / 1e6
