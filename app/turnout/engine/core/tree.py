"""The part of one tree that a transaction has in hand, and what it has changed."""

from turnout import values
from turnout.definition.model.pull_requests import PullRequest
from turnout.engine.core.facts import Facts, ValueAt
from turnout.engine.core.state import CachedResult, Detail, Entry, Lingering, Message, Run, Signal, Work
from turnout.values import Value


class Tree:
    """Every run in hand has its ancestors in hand too."""

    def __init__(self, facts: Facts, root: Run) -> None:
        self.facts = facts
        self.root = root
        self.runs = {root.id: root}
        self.agenda: dict[str, Run] = {}  # runs that can move without anyone's help
        self.changed: dict[str, Run] = {}
        self.entries: list[Entry] = []
        self.items: dict[tuple[str, int], list[Value]] = {}  # of the fan-outs begun here, by run and step
        self.offered: list[Work] = []
        self.stopping: list[str] = []  # runs with more live descendants than were in hand to cancel
        self.halting: list[str] = []  # the same, where running code may finish
        self.doubts: dict[str, bool] = {}  # runs whose step has come to be in doubt, or has been resolved
        self.lingering: list[Lingering] = []
        self.revoked = False  # whether a live claim was taken from its holder
        self.pause_changed = False
        self.signals: list[Signal] = []
        self.signals_used: dict[tuple[str, str], int] = {}  # the newest seq used, by run and name
        self.distinct_workers: dict[tuple[str, str], str] = {}  # by panel and worker
        self.recalled = False  # whether unclaimed agent work must be checked against a spent budget
        self.messages: list[Message] = []
        self.cached: list[CachedResult] = []
        self.pull_requests: list[PullRequest] = []

    def schedule(self, run: Run) -> None:
        self.agenda[run.id] = self.changed[run.id] = run

    def value(self, run: Run, seq: int) -> Value:
        return self.facts.get(ValueAt(run.id, seq))

    def record(self, run: Run, type: str, detail: Detail | None = None, ref: int | None = None) -> Entry:
        root = self.root
        root.last_seq += 1
        self.changed[run.id] = run
        self.changed[root.id] = root
        step = run.cursor.step or None
        entry = Entry(run.id, root.id, root.last_seq, type, step, run.cursor.node if step else None, ref)
        if detail is not None:
            entry.detail = values.dumps(detail)
        self.entries.append(entry)
        return entry

    def keep(self, entry: Entry, value: Value) -> int:
        """Store a value with an entry, and give the seq that names it."""
        entry.value = value.text
        entry.ref = entry.seq
        self.facts.kept_chars += len(value.text)
        self.facts.known[ValueAt(entry.run_id, entry.seq)] = value
        return entry.seq

    def unstarted_items(self) -> list[tuple[str, int, int, list[Value]]]:
        """The items that a later transaction may need, with their run, step and first position."""
        return [
            (run_id, step, fan.started, items[fan.started :])
            for (run_id, step), items in self.items.items()
            if (cursor := self.runs[run_id].cursor).step == step
            and (fan := cursor.fan)
            and fan.started < fan.total
        ]
