"""`team` nodes: each turn is a child run, and its posts queue the turns that follow."""

from turnout import limits
from turnout.definition.model.spec import TeamNode
from turnout.definition.model.teams import rooms_with
from turnout.definition.plan import PlannedNode
from turnout.engine.children.spawn import spawn
from turnout.engine.control import messages
from turnout.engine.core.cursor import Fan
from turnout.engine.core.facts import ValueAt
from turnout.engine.core.scope import Scope, add_step, build, evaluate, gather
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.tree import Tree
from turnout.engine.kinds import parallel
from turnout.engine.work import queues
from turnout.values import Json, Value

_MENTIONS_PER_TURN = 200  # So that a turn's input stays within the limit of a value.


def move(tree: Tree, run: Run, node: PlannedNode, team: TeamNode, fan: Fan) -> bool:
    """Make one move, if there is any. Posts come first, so that a turn sees all that has been said."""
    if not fan.started:
        _name_queues(tree, run, node, fan)
    for name, member in fan.branches.items():
        if member.status == "judging":
            _hear(tree, run, fan, name)
            return True
    if fan.running >= (team.concurrency or len(team.members)):
        return False
    for member in fan.branches.values():
        if member.status == "resuming":
            parallel.resume(tree, run, fan, member)
            return True
    for name in fan.queued if fan.started < team.max_turns else ():
        if fan.branches[name].status != "running":
            _start_turn(tree, run, node, team, fan, name)
            return True
    return False


def is_over(team: TeamNode, fan: Fan) -> bool:
    busy = any(member.status in ("running", "resuming", "judging") for member in fan.branches.values())
    return not busy and (not fan.queued or fan.started >= team.max_turns)


def result(tree: Tree, fan: Fan) -> Value:
    last = {name: parallel.output_of(member) for name, member in fan.branches.items()}
    tree.facts.require([need for need in last.values() if need])
    results = {name: _result(tree, need) for name, need in last.items()}
    outcome = "turn_limit" if fan.queued else "quiet"
    return build({"outcome": outcome, "turns": fan.started, "results": results}, "The team's result")


def _name_queues(tree: Tree, run: Run, node: PlannedNode, fan: Fan) -> None:
    """Evaluate every member's `queue` before the first turn, as it also says who may post as that member."""
    for name, member in fan.branches.items():
        if (field := f"members.{name}.queue") in node.templates:
            member.queue = queues.queue_name(node, field, _scope(tree, run, node))


def _scope(tree: Tree, run: Run, node: PlannedNode) -> Scope:
    scope = gather(tree, run, node, run.cursor.input)
    add_step(scope, run)
    return scope


def _hear(tree: Tree, run: Run, fan: Fan, name: str) -> None:
    member = fan.branches[name]
    turn = parallel.output_of(member)
    assert turn is not None
    posts = tree.facts.get(turn).data.get("posts", [])
    if run.cursor.messages + len(posts) > limits.STEP_MESSAGES:
        raise StepError(
            "limit_exceeded", f"The team has sent its limit of {limits.STEP_MESSAGES:,} messages."
        )
    for post in posts:
        messages.deliver(tree, run, messages.Post(**post), name, name)
    member.status = "completed"
    fan.completed += 1


def _start_turn(tree: Tree, run: Run, node: PlannedNode, team: TeamNode, fan: Fan, name: str) -> None:
    member, rooms, facts = fan.branches[name], rooms_with(team, name), tree.facts
    last = parallel.output_of(member)
    woken_by, later = fan.queued[name][:_MENTIONS_PER_TURN], fan.queued[name][_MENTIONS_PER_TURN:]
    seqs = [run.cursor.input, *woken_by, *(seq for room in rooms for seq in fan.tails.get(room, ()))]
    facts.require([*(ValueAt(run.id, seq) for seq in seqs), *filter(None, [last])])
    scope = _scope(tree, run, node)

    def said(seqs: list[int]) -> list[Json]:
        return [tree.value(run, seq).data for seq in seqs]

    turn = {
        "task": tree.value(run, run.cursor.input).data,
        "member": name,
        "role": team.members[name].role,
        "brief": evaluate(node, f"members.{name}.brief", scope, as_text=True),
        "last_result": _result(tree, last),
        "woken_by": said(woken_by),
        "rooms": {
            room: {"members": members, "tail": said(fan.tails.get(room, []))}
            for room, members in rooms.items()
        },
    }
    if f"members.{name}.queue" in node.templates:
        turn["queue"] = member.queue or team.members[name].queue
    input = build(turn, "The turn's input")
    del fan.queued[name]
    if later:
        fan.queued[name] = later  # behind the others who wait
    own_fork = [fan.forks.pop(name)] if name in fan.forks else []
    fan.total += 1
    child = spawn(tree, run, fan, node.bodies[name], input, name, own_fork)
    member.status, member.run_id = "running", child.id


def _result(tree: Tree, turn: ValueAt | None) -> Json:
    return turn and tree.facts.get(turn).data.get("result")
