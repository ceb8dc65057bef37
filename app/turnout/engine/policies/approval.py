"""`requires`: what a node saw when it judged, and whether that still stands when another relies on it."""

from turnout import values
from turnout.definition.model.kinds import approving_outcome
from turnout.definition.plan import PlannedNode
from turnout.engine.core.ancestry import enclosing
from turnout.engine.core.cursor import State
from turnout.engine.core.history import Detail, Entry, Seen
from turnout.engine.core.protocols import Policy, Scope
from turnout.engine.core.scope import evaluate, load_scope
from turnout.engine.core.state import Run, StepError, step_id
from turnout.engine.core.tree import Tree
from turnout.engine.policies.workspace import commit_of
from turnout.errors import Conflict
from turnout.values import Json, Value


class Approvals(State, tag="approvals"):
    outlives_step = True
    seen: dict[str, Seen] = {}  # by each required node
    source: str | None = None  # the node that made the cursor's `value`


class InputDigest(State, tag="input_digest"):
    """The digest of the current step's input, by which an answer says what it judged."""

    digest: str


class ApprovalPolicy(Policy):
    def applies_to(self, node: PlannedNode) -> bool:
        return bool(node.required) or node.witnesses or node.graph.tracks_sources

    def check_entry(self, tree: Tree, run: Run, node: PlannedNode) -> StepError | None:
        if node.witnesses:
            tree.prefetch(run, run.cursor.value)
        return _unmet(tree, run, node)

    def on_start(self, run: Run, node: PlannedNode, started: Entry) -> None:
        if node.is_required:
            run.cursor.ensure(Approvals).seen.pop(node.id, None)

    def on_input(self, tree: Tree, run: Run, node: PlannedNode, scope: Scope, started: Entry) -> None:
        if not node.witnesses:
            return
        cursor, digest = run.cursor, values.digest(tree.value(run, run.cursor.input).data)
        cursor.drop(InputDigest)  # A step that failed on entry may have left one.
        cursor.policies.append(InputDigest(digest))
        started.annotate(Detail(input_digest=digest))
        if node.is_required:
            approvals = cursor.get(Approvals)
            source = None if approvals.source == node.id else approvals.source
            visit, own_output = cursor.visits.get(node.id), cursor.outputs.get(node.id)
            approvals.seen[node.id] = Seen(
                cursor.step, visit, digest, commit_of(run), cursor.value, source, own_output
            )

    def extend_brief(self, run: Run, node: PlannedNode, brief: dict[str, Json]) -> None:
        if input := run.cursor.find(InputDigest):
            brief["input_digest"] = input.digest

    def on_complete(self, tree: Tree, run: Run, node: PlannedNode, result: Value, completed: Entry) -> None:
        if run.graph.tracks_sources and completed.ref and completed.ref != run.cursor.value:
            run.cursor.ensure(Approvals).source, run.cursor.outputs[node.id] = node.id, completed.ref
        if node.is_required:
            seen, wanted = run.cursor.get(Approvals).seen[node.id], approving_outcome(node.model)
            seen.approved = wanted is None or result.data["outcome"] == wanted
            if node.writes:
                seen.commit = commit_of(run)
            completed.annotate(Detail(seen=seen))

    def on_reroute(self, run: Run) -> None:
        if approvals := run.cursor.find(Approvals):
            approvals.source = None


def check_binding(run: Run, step: int, commit: str | None, input_digest: str | None) -> None:
    """Refuse an answer that says it judged another commit or input than the step's."""
    if run.cursor.step != step or run.ended_at is not None:
        return
    own, input = commit_of(run), run.cursor.find(InputDigest)
    if commit is not None and not (own or "").startswith(commit.lower()):
        shown = f"the commit {own}" if own else "no commit"
        raise Conflict(
            "stale_approval", f"The answer is for the commit {commit}, but the step is about {shown}."
        )
    if input_digest not in (None, input and input.digest):
        raise Conflict("stale_approval", "The answer is for another input than the step's.")


def _unmet(tree: Tree, run: Run, node: PlannedNode) -> StepError | None:
    """Say why some node that this one requires has not approved what is before it now. May load."""
    chain, commit = enclosing(tree, run), commit_of(run)
    for id, level in node.required.items():
        owner = chain[level]
        judge, seen = owner.graph.nodes[id], (owner.cursor.find(Approvals) or Approvals()).seen.get(id)
        if seen is None:
            reason, why = "missing", "has not run"
        elif not seen.approved:
            wanted = approving_outcome(judge.model)
            reason = "refused"
            why = f'did not last end with "{wanted}"' if wanted else "did not last complete"
        elif seen.commit != commit:
            reason = "commit_changed"
            why = f"approved the commit {seen.commit:.12}, and the workspace is now at {commit:.12}"
        elif _input_now(tree, owner, judge, seen) != seen.digest:
            reason, why = "input_changed", "approved an input that has changed since"
        else:
            continue
        details = {"node": id, "reason": reason, "step_id": seen and step_id(owner.id, seen.step)}
        return StepError("not_approved", f'This step requires "{id}", which {why}.', details)
    return None


def _input_now(tree: Tree, run: Run, judge: PlannedNode, seen: Seen) -> str | None:
    """Digest the input that the judge would get now, given its own earlier output as it was then."""
    received = seen.received
    if seen.source is not None:
        received = max(received, run.cursor.outputs.get(seen.source, 0))
    if "input" not in judge.templates:
        return values.digest(tree.value(run, received).data)
    scope = load_scope(tree, run, judge, received)
    if scope.get("nodes", {}).pop(judge.id, None) is not None and seen.own_output:
        scope["nodes"][judge.id] = tree.value(run, seen.own_output).data
    scope["step"] = {"id": step_id(run.id, seen.step), "visit": seen.visit}
    try:
        return values.digest(evaluate(judge, "input", scope))
    except StepError:
        return None
