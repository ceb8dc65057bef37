"""`parallel` nodes: which branch starts when, and sending work back to an earlier one."""

from turnout.definition.checks.branches import downstream
from turnout.definition.model.spec import ParallelNode
from turnout.definition.plan import PlannedNode
from turnout.engine.children import stop
from turnout.engine.children.spawn import spawn
from turnout.engine.control import retry
from turnout.engine.core.cursor import Branch, Fan, Fork
from turnout.engine.core.facts import Child, ValueAt
from turnout.engine.core.scope import Scope, add_step, build, gather, holds
from turnout.engine.core.state import Detail, Run, StepError
from turnout.engine.core.tree import Tree
from turnout.values import Json
from turnout.wire import Failure

_SETTLED = ("completed", "skipped", "failed")


def move(tree: Tree, run: Run, node: PlannedNode, model: ParallelNode, fan: Fan) -> bool:
    """Make one move, if there is any. Verdicts come first, so nothing starts on work that is to be redone."""
    for name, branch in fan.branches.items():
        if branch.status == "judging":
            return _judge(tree, run, node, model, fan, name)
    if fan.running >= (model.concurrency or fan.total):
        return False
    for name, branch in fan.branches.items():
        if branch.status == "resuming":
            resume(tree, run, fan, branch)
            return True
        if branch.status == "pending" and all(
            fan.branches[n].status in _SETTLED for n in model.branches[name].needs
        ):
            _start(tree, run, node, model, fan, name)
            return True
    return False


def resume(tree: Tree, run: Run, fan: Fan, branch: Branch) -> None:
    child = _child(tree, branch)
    branch.status = "running"
    retry.take_back(tree, run, fan, child)


def _start(tree: Tree, run: Run, node: PlannedNode, model: ParallelNode, fan: Fan, name: str) -> None:
    spec, branch, facts = model.branches[name], fan.branches[name], tree.facts
    for needed in spec.needs:
        other = fan.branches[needed]
        if other.status == "failed" and (other.in_doubt or not model.branches[needed].optional):
            branch.status = "failed"
            branch.error = Failure("child_failed", f'It needs the branch "{needed}", which failed.', name)
            fan.failed += 1
            return

    outputs = {needed: output_of(fan.branches[needed]) for needed in spec.needs}
    feedback = ValueAt(*branch.feedback) if branch.feedback else None
    facts.require([ValueAt(run.id, run.cursor.input), *filter(None, (*outputs.values(), feedback))])
    input = own = tree.value(run, run.cursor.input)
    if outputs:
        input = build(
            {name: need and facts.get(need).data for name, need in outputs.items()}, "The branch's input"
        )
    if spec.when is not None and not holds(
        node, f"branches.{name}.when", _scope(tree, run, node, input.data, own.data)
    ):
        branch.status = "skipped"
        fan.forks.pop(name, None)
        fan.completed += 1
        return
    if feedback is not None:
        given = input.data if isinstance(input.data, dict) else {"input": input.data}
        input = build({**given, "feedback": facts.get(feedback).data}, "The branch's input")
    # A branch that was sent back goes on from its own work.
    forks = [fan.forks.pop(name)] if name in fan.forks else _forks_behind(model, fan, name)
    child = spawn(tree, run, fan, node.bodies[name], input, name, forks)
    branch.status, branch.run_id, branch.input_seq = "running", child.id, child.input_seq


def _judge(tree: Tree, run: Run, node: PlannedNode, model: ParallelNode, fan: Fan, name: str) -> bool:
    """Accept a branch's result, or send work back. False while that waits for running code to finish."""
    back, branch, facts = model.branches[name].sends_back, fan.branches[name], tree.facts
    assert back is not None and branch.run_id is not None and branch.output_seq is not None
    needs = [ValueAt(branch.run_id, branch.input_seq), ValueAt(run.id, run.cursor.input)]
    facts.require([*needs, verdict := ValueAt(branch.run_id, branch.output_seq)])
    scope = _scope(tree, run, node, *(facts.get(need).data for need in needs))
    if not holds(node, f"branches.{name}.sends_back.when", {**scope, "output": facts.get(verdict).data}):
        branch.status = "completed"
        fan.completed += 1
        return True
    if branch.sent_back >= back.max:
        message = (
            f'Branch "{name}" would send work back to "{back.to}" more often than its max of {back.max}.'
        )
        raise StepError("max_visits", message, {"branch": name, "output": facts.get(verdict).data})

    redone = [other for other in fan.branches if other in downstream(model.branches, back.to)]
    if live := [fan.branches[other] for other in redone if fan.branches[other].status == "running"]:
        return _halt(tree, [one for one in live if not one.halting])
    for other in (other for other in redone if fan.branches[other].in_doubt):
        message = f'Branch "{name}" would have "{other}" done again, which has a step in doubt.'
        raise StepError("child_failed", message, {"run_id": fan.branches[other].run_id})
    for other in redone:
        old = fan.branches[other]
        fan.completed -= old.status in ("completed", "skipped")
        fan.failed -= old.status == "failed"
        fan.cancelled -= old.cancelled
        fan.branches[other] = Branch(sent_back=old.sent_back + (other == name), feedback=old.feedback)
        if other != back.to:
            fan.forks.pop(other, None)
    fan.branches[back.to].feedback = (verdict.run_id, verdict.seq)
    tree.record(run, "step.sent_back", Detail(by=name, to=back.to))
    return True


def _halt(tree: Tree, branches: list[Branch]) -> bool:
    children = [_child(tree, branch) for branch in branches]
    tree.facts.require([need for child in children for need in stop.needs_to_stop(child)])
    for branch, child in zip(branches, children, strict=True):
        branch.halting = True
        stop.halt_descendants(tree, child)
        stop.halt(tree, child)
    return bool(branches)


def _forks_behind(model: ParallelNode, fan: Fan, name: str) -> list[Fork]:
    """The nearest fork along each chain of `needs`."""
    line = list(model.branches[name].needs) if fan.forks else []
    for needed in line:
        if needed not in fan.forks:
            line += [earlier for earlier in model.branches[needed].needs if earlier not in line]
    return [fan.forks[needed] for needed in line if needed in fan.forks]


def _scope(tree: Tree, run: Run, node: PlannedNode, input: Json, parent: Json) -> Scope:
    scope = gather(tree, run, node, run.cursor.input)
    add_step(scope, run)
    return {**scope, "input": input, "parent": parent}


def output_of(branch: Branch) -> ValueAt | None:
    return ValueAt(branch.run_id, branch.output_seq) if branch.run_id and branch.output_seq else None


def _child(tree: Tree, branch: Branch) -> Run:
    id = branch.run_id or ""
    if id not in tree.runs:
        tree.facts.get(Child(id))
    return tree.runs[id]
