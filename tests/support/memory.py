"""Drives the engine with no database.

As in the store, a transaction starts with nothing in hand, is told only what it asks for, and leaves
behind only the rows that it marked as changed.
"""

import copy
import itertools
from collections import defaultdict

import msgspec
from msgspec.structs import replace

from turnout import values
from turnout.definition.lanes import Capabilities
from turnout.definition.loading import load_data
from turnout.definition.plan import Plan
from turnout.engine import answers, attempts, cancelling, machine, messages, offers, pausing, retrying, waits
from turnout.engine import facts as needs
from turnout.engine.calls import Advance
from turnout.engine.state import Cursor, Detail
from turnout.engine.steps import start_root
from turnout.engine.tree import Tree
from turnout.errors import TurnoutError
from turnout.values import Value
from turnout.wire import Failure

CLAIMANT = offers.Claimant("worker-1", Capabilities(frozenset()), lease_seconds=60)
_keys = itertools.count()


def detail_of(entry):
    return msgspec.json.decode(entry.detail or "{}", type=Detail)


def result(held, output, **fields):
    """An action: a function of a transaction. It may be run again after `NotLoaded`."""
    value = values.submitted(output, "The result")
    return _report(held, attempts.Report(held.step, held.token, value.text, value, **fields))


def failure(held, message="It broke.", code="work_failed", details=None, **fields):
    return _report(
        held,
        attempts.Report(
            held.step, held.token, message, None, Failure(code, message, None, details), **fields
        ),
    )


def cancel(run_id):
    return _on(run_id, lambda tree, run: cancelling.cancel(tree, run, "owner"))


def retry(run_id, steps=None, deadline=None, **budgets):
    return _on(run_id, lambda tree, run: retrying.retry(tree, run, "owner", steps, deadline, **budgets))


def answer(work, by, output):
    value, step = values.submitted(output, "The answer"), work.step
    return _on(work.run_id, lambda tree, run: answers.answer(tree, run, step, by, value, value.text))


def signal(run_id, name, value=None, key=None):
    value, key = values.submitted(value, "The signal's value"), key or f"key-{next(_keys)}"
    return _on(run_id, lambda tree, run: waits.signal(tree, run, name, value, key, "owner"))


def advance(held, read, first, calls):
    report = attempts.Report(held.step, held.token, "advanced", advance=Advance(read, first, calls))
    return _report(held, report)


def message(run_id, step, sender, key=None, **post):
    post, key = messages.Post(**post), key or f"key-{next(_keys)}"
    return _on(run_id, lambda tree, run: messages.send(tree, run, step, post, sender, "owner", key))


def pause(run_id):
    return _on(run_id, lambda tree, run: pausing.pause(tree, run, "owner"))


def resume(run_id):
    return _on(run_id, lambda tree, run: pausing.resume(tree, run, "owner"))


def wake(run_id):
    return _on(run_id, machine.wake)


def _report(held, report):
    return _on(held.run_id, lambda tree, run: attempts.accept(tree, run, report))


def _on(run_id, act):
    def action(transaction):
        tree = transaction.loaded[run_id]
        return act(tree, tree.runs[run_id])

    action.run_id = run_id
    return action


class Memory:
    """`budget` is how many acts a transaction allows a tree, and `in_hand` how many descendants it loads."""

    def __init__(self, budget=None, in_hand=500):
        self.budget = budget
        self.in_hand = in_hand
        self.now = 1_800_000_000.0
        self.plans = {}
        self.runs = {}
        self.child_ids = defaultdict(list)
        self.history = {}  # by run and seq
        self.items = {}
        self.signals = []
        self.used = set()  # the run and seq of each used signal
        self.seats = {}
        self.messages = []
        self.cached = {}
        self.pull_requests = []
        self.asked = []  # every need so far
        self._numbers = itertools.count(1)

    def publish(self, nodes, name="flow", **fields):
        loaded = load_data({"name": name, **fields, "nodes": nodes})
        children = {child: self.plans[child] for child in loaded.children}
        self.plans[name] = Plan(
            loaded.definition, children, workflow_id=name, version_id=len(self.plans), version=1
        )

    def start(self, input=None, workflow="flow", priority=0, start_at=None):
        def action(transaction):
            facts, value = transaction.facts, values.submitted(input, "The input")
            tree = start_root(
                facts, facts.new_id(), self.plans[workflow].top, value, priority, start_at=start_at
            )
            transaction.trees[tree.root.id] = tree
            return tree.root.id

        action.run_id = None
        return self.do(action)

    def do(self, action):
        [reply] = self.commit([action])
        if isinstance(reply, TurnoutError):
            raise reply
        return reply

    def commit(self, actions):
        """One transaction. Gives each action's answer, or its refusal."""
        return _Transaction(self).run(actions)

    def new_facts(self):
        self.now += 0.001
        return needs.Facts(
            self.now, lambda: f"run-{next(self._numbers)}-0", lambda: f"token-{next(self._numbers)}"
        )

    def work(self, *states):
        found = [run.work for run in self.runs.values() if run.work]
        found = [work for work in found if work.state in states or not states]
        return sorted(found, key=lambda work: (-work.priority, work.turn))

    def offered(self, human=False):
        """Ready work: that which is answered, or else that which is claimed."""
        return [work for work in self.work("ready") if (self.runs[work.run_id].node.kind == "human") == human]

    def unused_signals(self, run_id, name):
        sent = (one for one in self.signals if (one.run_id, one.name) == (run_id, name))
        return [one.seq for one in sent if (run_id, one.seq) not in self.used]

    def claim(self, work=None):
        """A claim changes only its work row."""
        work = work or self.offered()[0]
        offers.claim(self.new_facts(), work, self.runs[work.run_id].node, CLAIMANT)
        return copy.copy(work)

    def claim_all(self):
        return [self.claim(work) for work in self.offered()]

    def due(self):
        return [work.run_id for work in self.work() if work.due_at is not None and work.due_at <= self.now]

    def sweep(self, after=0):
        self.now += after
        for _ in range(10_000):
            if not (due := self.due()):
                return
            self.commit([wake(run_id) for run_id in due])
        raise AssertionError(f"Waking {due} does not move them on.")

    def value(self, run_id, seq):
        return msgspec.json.decode(self.history[run_id, seq].value)

    def input(self, work):
        return self.value(work.run_id, work.input_seq)

    def brief(self, work):
        return msgspec.json.decode(self.history[work.run_id, work.step].brief)

    def output(self, run_id):
        run = self.runs[run_id]
        assert run.status == "completed", (run.status, run.error)
        return self.value(run_id, run.output_seq)

    def error(self, run_id):
        assert self.runs[run_id].status == "failed"
        return self.runs[run_id].error

    def children(self, run_id, step=None):
        found = (self.runs[id] for id in self.child_ids[run_id])
        return [child for child in found if step in (None, child.parent_step)]

    def entries(self, run_id, type=None):
        return [e for e in self.history.values() if e.run_id == run_id and type in (None, e.type)]

    def live_descendants(self, run_id):
        """Nearest first. As in SQL, the walk stops at a run that has ended."""
        line = [run_id]
        for id in line:
            line += [child.id for child in self.children(id) if child.ended_at is None]
        return line[1:]


class _Transaction:
    def __init__(self, memory):
        self.memory = memory
        self.facts = memory.new_facts()
        self.trees = {}
        self.loaded = {}  # each run's tree

    def run(self, actions):
        for action in actions:
            if action.run_id:
                self._load([*(self.memory.runs[action.run_id].ancestors or ()), action.run_id])
        replies, pending = {}, actions
        acts = defaultdict(itertools.count)
        budget = self.memory.budget
        while True:
            wanted, blocked = [], []
            for action in pending:
                try:
                    replies[action] = action(self)
                except needs.NotLoaded as missing:
                    wanted += missing.needs
                    blocked.append(action)
                except TurnoutError as refusal:
                    replies[action] = refusal
            for tree in self.trees.values():

                def spent(tree=tree):
                    return budget is not None and next(acts[tree]) >= budget and bool(tree.entries)

                wanted += machine.advance(tree, spent)
            if not wanted:
                break
            for need in dict.fromkeys(wanted):
                if need not in self.facts.known:
                    self.memory.asked.append(need)
                    self.facts.known[need] = self._answer(need)
            pending = blocked
        for tree in self.trees.values():
            self._save(tree)
        return [replies[action] for action in actions]

    def _load(self, ids):
        for id in ids:
            if id not in self.loaded:
                run = _copied(self.memory.runs[id])
                if run.parent_id is None:
                    self.trees[id] = Tree(self.facts, run)
                tree = self.loaded[id] = self.trees[run.root_id]
                tree.runs[id] = run
        return ids

    def _answer(self, need):
        memory = self.memory
        match need:
            case needs.ValueAt(run, seq):
                return Value(memory.history[run, seq].value)
            case needs.BriefOf(run, step):
                return Value(memory.history[run, step].brief)
            case needs.Items(run, step, start, count):
                return [Value(memory.items[run, step, at]) for at in range(start, start + count)]
            case needs.AttemptsOf(run, step):
                details = [detail_of(entry) for entry in memory.entries(run) if entry.step == step]
                return [detail.attempt for detail in details if detail.attempt]
            case needs.ChildrenOf(run, step, with_inputs):
                # The database promises no order.
                return {
                    child.position: needs.EndedChild(
                        child.id,
                        child.status,
                        memory.history[child.id, child.input_seq].value if with_inputs else None,
                        child.output_seq and memory.history[child.id, child.output_seq].value,
                        child.error,
                    )
                    for child in reversed(memory.children(run, step))
                }
            case needs.Unsuccessful(run, step, start, count):
                found = [c.id for c in memory.children(run, step) if c.position >= start and not c.output_seq]
                return self._load(found[:count])
            case needs.LiveDescendants(run):
                return len(self._load(memory.live_descendants(run)[: memory.in_hand])) < memory.in_hand
            case needs.StillStopping(run):
                return any(work.root_id == run for work in memory.work("stopping"))
            case needs.Child(run):
                self._load([run])
                return None
            case needs.NextSignal(run, name, after):
                return next((seq for seq in memory.unused_signals(run, name) if seq > after), None)
            case needs.SignalKey(run, name, key):
                return next(
                    (s.seq for s in memory.signals if (s.run_id, s.name, s.key) == (run, name, key)), None
                )
            case needs.SeatOf(_, panel, worker):
                return memory.seats.get((panel, worker))
            case needs.MessageKey(run, step, key):
                return next(
                    (m.seq for m in memory.messages if (m.run_id, m.step, m.key) == (run, step, key)), None
                )
            case needs.Cached(_, key):
                return memory.cached.get(key)
            case needs.Statuses(_, ids):
                return {id: memory.runs[id].status for id in ids if id in memory.runs}
            case needs.Waiter(_, address):
                for work in sorted(memory.work("timer"), key=lambda work: work.turn):
                    if work.awaits == address:
                        return self._load([*(memory.runs[work.run_id].ancestors or ()), work.run_id])[-1]
                return None
        raise TypeError(f"Nothing loads {need}.")

    def _save(self, tree):
        memory = self.memory
        for top in tree.stopping:
            for id in memory.live_descendants(top):
                if work := memory.runs[id].work:
                    work.state, work.due_at = "stopping", self.facts.now
        for run_id, step, start, items in tree.unstarted_items():
            memory.items.update({(run_id, step, at): item.text for at, item in enumerate(items, start)})
        memory.signals += tree.signals
        for (run_id, name), last in tree.signals_used.items():
            memory.used.update((run_id, seq) for seq in memory.unused_signals(run_id, name) if seq <= last)
        memory.seats.update(tree.seats)
        memory.messages += tree.messages
        memory.cached.update((result.key, result) for result in tree.cached)
        memory.pull_requests += tree.pull_requests
        for work in memory.work(*offers.UNCLAIMED) if tree.recalled else ():
            if work.root_id == tree.root.id and memory.runs[work.run_id].node.kind == "agent":
                work.state, work.due_at = "delayed", self.facts.now
        if tree.pause_changed:
            old, new = ("ready", "parked") if tree.root.status == "paused" else ("parked", "ready")
            for work in memory.work(old):
                if work.root_id == tree.root.id:
                    work.state = new
        for entry in tree.entries:
            assert memory.history.setdefault((entry.run_id, entry.seq), entry) is entry
        for id, run in tree.changed.items():
            if id not in memory.runs and run.parent_id:
                memory.child_ids[run.parent_id].append(id)
            memory.runs[id] = _copied(run)


def _copied(run):
    cursor = msgspec.json.decode(values.dumps(run.cursor), type=Cursor)
    return replace(run, cursor=cursor, work=copy.copy(run.work), error=copy.copy(run.error))
