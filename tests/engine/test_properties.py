"""Random workflows, with things happening to them in random orders, groups and budgets."""

from collections import defaultdict

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import memory as actions
from tests.support.memory import Memory, detail_of
from turnout.errors import Conflict

# Workflows. To add a kind of node, add a function to KINDS; to add something that can happen, one to EVENTS.


def agent(random, depth, routes):
    node = {"kind": "agent", "prompt": "Do {{ input }}.", "retry": {"attempts": random.randint(1, 3)}}
    node["retry"]["delay"] = random.choice([0, 5])
    if routes and random.random() < 0.3:
        node["next"] = {"yes": routes[0], "no": random.choice(routes)}
    return node | random.choice([{}, {}, {"timeout": 30}])


def script(random, depth, routes):
    return {"kind": "script", "command": "true", "retry_safe": random.random() < 0.5}


def task(random, depth, routes):
    return {"kind": "task", "name": "job"}


def transform(random, depth, routes):
    return {"kind": "transform", "input": random.choice(["{{ step.id }}", "{{ run.id }}", "{{ input.odd }}"])}


def condition(random, depth, routes):
    if not routes:
        return {"kind": "transform"}
    return {"kind": "condition", "cases": [{"when": "{{ step.visit < 3 }}", "next": random.choice(routes)}]}


def exit(random, depth, routes):
    return {"kind": "transform"} if routes else {"kind": "exit"} | random.choice([{}, {"fail": "No."}])


def workflow(random, depth, routes):
    return {"kind": "workflow", "workflow": f"level-{depth - 1}"} if depth else agent(random, depth, routes)


def map(random, depth, routes):
    if not depth:
        return agent(random, depth, routes)
    lone = random.random() < 0.6
    return {
        "kind": "map",
        "items": list(range(random.randint(0, 5))),
        "each": node(random, depth - 1, []) if lone else {"nodes": graph(random, depth - 1)},
        "concurrency": random.randint(1, 4),
        "join": random.choice(["all", "collect"]),
    }


KINDS = {agent: 4, script: 1, task: 1, transform: 1, condition: 1, exit: 1, workflow: 2, map: 8}


def node(random, depth, routes):
    """`routes` are the nodes that it may go to. It must be able to reach the first."""
    [kind] = random.choices(list(KINDS), KINDS.values())
    made = ({"next": routes[0]} if routes else {}) | kind(random, depth, routes)
    if routes and random.random() < 0.5:
        made["on_failure"] = random.choice(routes)
    if random.random() < 0.1:
        made["max_visits"] = 1
    if random.random() < 0.15:
        made["output"] = random.choice(["{{ [input, output] }}", "{{ [run.input] }}", "{{ output.odd }}"])
    return made


def graph(random, depth):
    ids = [f"n{depth}{at}" for at in range(random.randint(1, 3))]
    return {
        id: node(random, depth, [ids[at + 1], *ids] if id != ids[-1] else []) for at, id in enumerate(ids)
    }


# What can happen. Each gives the actions that it adds to a transaction.


def some(random, things):
    return random.sample(things, random.randint(1, min(len(things), 4))) if things else []


def claim(random, memory, claims):
    claims += [memory.claim(work) for work in some(random, memory.work("ready"))]
    return []


def answer(random, held):
    return actions.result(held, {"outcome": random.choice(["yes", "no"]), "odd": held.token})


def succeed(random, memory, claims):
    return [answer(random, held) for held in some(random, memory.work("claimed"))]


def fail(random, memory, claims):
    return [
        actions.failure(held, retryable=random.random() < 0.5)
        for held in some(random, memory.work("claimed"))[:2]
    ]


def report_late(random, memory, claims):
    return [random.choice([answer(random, held), actions.failure(held)]) for held in some(random, claims)]


def pass_time(random, memory, claims):
    memory.now += random.choice([6, 6, 40, 70])
    return []


def wake(random, memory, claims):
    return [actions.wake(id) for id in some(random, memory.due()) + some(random, list(memory.runs))[:1]]


def cancel(random, memory, claims):
    live = [run.id for run in memory.runs.values() if run.ended_at is None]
    return [actions.cancel(id) for id in some(random, live[1:] if random.random() < 0.9 else live)[:1]]


EVENTS = {claim: 10, succeed: 6, fail: 3, report_late: 1, pass_time: 1, wake: 8, cancel: 1}


# What must hold after every transaction.


def check_runs(memory):
    for run in memory.runs.values():
        live = [child for child in memory.children(run.id) if child.ended_at is None]
        if run.ended_at is not None:
            assert run.work is None, "an ended run has work"
            continue
        assert run.work or live, "a run is stranded"
        if is_abandoned(memory, run):
            assert run.work is None or run.work.state == "stopping", "work that nobody waits for is on offer"
            continue
        assert run.work is None or run.work.state != "stopping", "work that is waited for is being stopped"
        if fan := run.cursor.fan:
            children = memory.children(run.id, run.cursor.step)
            statuses = [child.status for child in children]
            assert [child.position for child in children] == list(range(fan.started))
            assert (fan.running, fan.completed) == (statuses.count("running"), statuses.count("completed"))
            assert fan.resume_from is not None or fan.running + fan.completed + fan.failed == fan.started
            assert fan.running <= getattr(run.node.model, "concurrency", 1)
            assert run.work or fan.running, "a step waits for no child"


def is_abandoned(memory, run):
    if run.parent_id is None:
        return False
    parent = memory.runs[run.parent_id]
    return bool(parent.ended_at) or parent.cursor.step != run.parent_step or is_abandoned(memory, parent)


def check_history(memory, root):
    assert [entry.seq for entry in memory.history.values()] == list(range(1, memory.runs[root].last_seq + 1))
    by_run, tokens = defaultdict(list), []
    for entry in memory.history.values():
        by_run[entry.run_id].append(entry)
        if attempt := detail_of(entry).attempt:
            tokens.append(attempt.token)
    assert len(tokens) == len(set(tokens)), "one claim ended twice"

    for run_id, entries in by_run.items():
        open_step, status = None, "running"
        for entry in entries:
            subject, _, verb = entry.type.partition(".")
            if entry.type == "run.retried":
                assert status in ("failed", "cancelled"), "a run that was live or complete was reopened"
                open_step, status = entry.step, "running"
                continue
            assert status == "running", "a run went on after its end"
            if entry.type == "step.started":
                assert open_step is None, "a run has two steps at once"
                open_step = entry.step
            elif entry.type in ("step.completed", "step.failed", "step.cancelled"):
                assert open_step == entry.step, "a step ended twice"
                open_step = None
            elif subject == "run" and verb != "started":
                assert open_step is None, "a run ended in mid-step"
                status = verb
            if entry.type == "step.completed":
                check_join(memory, memory.runs[run_id], entry)
        assert status == memory.runs[run_id].status


def check_join(memory, run, entry):
    model = run.graph.nodes[entry.node].model
    if model.kind != "map" or model.gives("output"):
        return
    children, joined = memory.children(run.id, entry.step), memory.value(run.id, entry.ref)
    assert [memory.value(child.id, child.input_seq) for child in children] == model.items
    if model.join == "all":
        assert joined == [memory.output(child.id) for child in children]
    else:
        assert [(r["run_id"], r["input"], r["status"], r["output"]) for r in joined] == [
            (child.id, item, child.status, memory.output(child.id) if child.output_seq else None)
            for child, item in zip(children, model.items, strict=True)
        ]


def play(random):
    memory = Memory(in_hand=random.choice([1, 2, 4, 500]))
    for depth in range(3):
        memory.publish(graph(random, depth), f"level-{depth}", limits={"steps": random.randint(2, 5)})
    budgets = random.choice([[None], [None, None, 0, 1, 2, 3, 5, 8, 13]])
    memory.budget = random.choice(budgets)
    root, claims = memory.start(workflow="level-2"), []

    for _ in range(60):
        check_runs(memory)
        memory.budget = random.choice(budgets)
        if memory.runs[root].status == "failed" and random.random() < 0.7:
            group = [actions.retry(root, random.choice([None, 7]))]
        elif memory.runs[root].status == "failed" or memory.work():
            events = random.choices(list(EVENTS), EVENTS.values(), k=random.randint(1, 4))
            group = [action for event in events for action in event(random, memory, claims)]
            random.shuffle(group)
        else:
            break
        for reply in memory.commit(group):
            assert isinstance(reply, Conflict) or not isinstance(reply, Exception)

    memory.budget = None
    while memory.work():
        check_runs(memory)
        memory.sweep(after=10)
        memory.claim_all()
        memory.commit([answer(random, held) for held in memory.work("claimed")])
    assert all(run.ended_at for run in memory.runs.values())
    check_history(memory, root)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.randoms(use_true_random=True))
def test_any_workflow_stays_sound_whatever_happens_to_it(random):
    play(random)
