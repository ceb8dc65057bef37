"""`parallel` nodes: which branch starts when, and sending work back to an earlier one."""

from turnout.definition.checks.branches import downstream
from turnout.definition.model.spec import ParallelNode
from turnout.definition.plan import PlannedNode
from turnout.engine.children import joins, stop
from turnout.engine.children.branches import Branch, Branches, BranchKind
from turnout.engine.children.joins import EndedChild
from turnout.engine.children.kind import spawn
from turnout.engine.core.facts import ValueAt
from turnout.engine.core.history import Detail
from turnout.engine.core.protocols import Scope
from turnout.engine.core.scope import build, holds, load_step_scope
from turnout.engine.core.state import Run, StepError
from turnout.engine.core.tree import Tree
from turnout.values import Json, Value
from turnout.wire import Failure

_SETTLED = ("completed", "skipped", "failed")


class Parallel(Branches, tag="parallel"):
    pass


class ParallelKind(BranchKind[Parallel]):
    def new_children(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope) -> Parallel:
        return Parallel(len(node.bodies), branches={name: Branch() for name in node.bodies})

    def move(self, tree: Tree, run: Run, node: PlannedNode, children: Parallel) -> bool:
        """Judge, resume or start one branch. Verdicts come first, so none starts on work to be redone."""
        model, branches = node.model_as(ParallelNode), children.branches
        for name, branch in branches.items():
            if branch.status == "judging":
                return _judge(tree, run, model, children, name)
        if children.running >= (model.concurrency or children.total):
            return False
        for name, branch in branches.items():
            if branch.status == "resuming":
                self.resume(tree, run, children, branch)
                return True
            needs = model.branches[name].needs
            if branch.status == "pending" and all(branches[other].status in _SETTLED for other in needs):
                _start(tree, run, model, children, name)
                return True
        return False

    def result(self, tree: Tree, run: Run, node: PlannedNode, children: Parallel, scope: Scope) -> Value:
        branches = children.branches.values()
        seqs = [(one.run_id, one.input_seq, one.output_seq) for one in branches]
        ended = []
        for one, texts in zip(branches, joins.load_texts(tree, seqs, joins.gives_records(node)), strict=True):
            status = "cancelled" if one.cancelled else one.status
            ended.append(EndedChild(one.run_id, status, texts[0], texts[1], one.error, one.in_doubt))
        return joins.result(run, ended, scope, list(children.branches))

    def is_judged(self, run: Run, name: str) -> bool:
        return run.node.model_as(ParallelNode).branches[name].sends_back is not None

    def is_optional(self, node: PlannedNode, child: Run) -> bool:
        return node.model_as(ParallelNode).branches[child.child_key].optional

    def relied_on(self, run: Run, children: Parallel) -> set[str]:
        begun = (name for name, one in children.branches.items() if one.run_id or one.status == "skipped")
        return {needed for name in begun for needed in run.node.model_as(ParallelNode).branches[name].needs}

    def describe(self, child: Run) -> str:
        return f'Branch "{child.child_key}"'


def _start(tree: Tree, run: Run, model: ParallelNode, children: Parallel, name: str) -> None:
    """Start a branch whose needs have ended, or else fail or skip it."""
    spec, branch, facts = model.branches[name], children.branches[name], tree.facts
    for needed in spec.needs:
        other = children.branches[needed]
        if other.status == "failed" and (other.in_doubt or not model.branches[needed].optional):
            branch.status = "failed"
            branch.error = Failure("child_failed", f'It needs the branch "{needed}", which failed.', name)
            children.failed += 1
            return

    outputs = {needed: children.branches[needed].output for needed in spec.needs}
    feedback = ValueAt(*branch.feedback) if branch.feedback else None
    facts.prefetch([ValueAt(run.id, run.cursor.input), *filter(None, (*outputs.values(), feedback))])
    input = own = tree.value(run, run.cursor.input)
    if outputs:
        by_branch = {needed: output and facts.get(output).data for needed, output in outputs.items()}
        input = build(by_branch, "The branch's input")
    when = f"branches.{name}.when"
    if spec.when is not None and not holds(run.node, when, _scope(tree, run, input.data, own.data)):
        branch.status = "skipped"
        joins.discard(run, [name])
        children.completed += 1
        return
    if feedback is not None:
        given = input.data if isinstance(input.data, dict) else {"input": input.data}
        input = build({**given, "feedback": facts.get(feedback).data}, "The branch's input")
    child = spawn(tree, run, children, run.node.bodies[name], input, name)
    branch.status, branch.run_id, branch.input_seq = "running", child.id, child.input_seq


def _judge(tree: Tree, run: Run, model: ParallelNode, children: Parallel, name: str) -> bool:
    """Accept a branch's result, or send work back. False while that waits for running code to finish."""
    back, branch, facts = model.branches[name].sends_back, children.branches[name], tree.facts
    assert back is not None and branch.run_id is not None and branch.output_seq is not None
    needs = [ValueAt(branch.run_id, branch.input_seq), ValueAt(run.id, run.cursor.input)]
    facts.prefetch([*needs, verdict := ValueAt(branch.run_id, branch.output_seq)])
    scope = _scope(tree, run, *(facts.get(need).data for need in needs))
    if not holds(run.node, f"branches.{name}.sends_back.when", {**scope, "output": facts.get(verdict).data}):
        branch.status = "completed"
        children.completed += 1
        return True
    if branch.sent_back >= back.max:
        message = (
            f'Branch "{name}" would send work back to "{back.to}" more often than its max of {back.max}.'
        )
        raise StepError("max_visits", message, {"branch": name, "output": facts.get(verdict).data})

    redone = [other for other in children.branches if other in downstream(model.branches, back.to)]
    if live := [children.branches[other] for other in redone if children.branches[other].status == "running"]:
        return _halt(tree, [one for one in live if not one.halting])
    for other in (other for other in redone if children.branches[other].in_doubt):
        message = f'Branch "{name}" would have "{other}" done again, which has a step in doubt.'
        raise StepError("child_failed", message, {"run_id": children.branches[other].run_id})
    for other in redone:
        old = children.branches[other]
        children.completed -= old.status in ("completed", "skipped")
        children.failed -= old.status == "failed"
        children.cancelled -= old.cancelled
        children.branches[other] = Branch(sent_back=old.sent_back + (other == name), feedback=old.feedback)
    joins.discard(run, [other for other in redone if other != back.to])  # That one goes on from its own work.
    children.branches[back.to].feedback = (verdict.run_id, verdict.seq)
    tree.record(run, "step.sent_back", Detail(by=name, to=back.to))
    return True


def _halt(tree: Tree, branches: list[Branch]) -> bool:
    children = [branch.load_child(tree) for branch in branches]
    tree.facts.prefetch([need for child in children for need in stop.prefetches_to_stop(child)])
    for branch, child in zip(branches, children, strict=True):
        branch.halting = True
        stop.halt_descendants(tree, child)
        stop.halt(tree, child)
    return bool(branches)


def _scope(tree: Tree, run: Run, input: Json, parent: Json) -> Scope:
    return {**load_step_scope(tree, run, run.node), "input": input, "parent": parent}
