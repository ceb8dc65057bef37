"""`cache`: reusing the result of an earlier step that was told the same."""

from turnout import values
from turnout.definition.plan import PlannedNode
from turnout.engine.core.cursor import State
from turnout.engine.core.facts import BriefOf, Need
from turnout.engine.core.history import Detail, Entry
from turnout.engine.core.protocols import Policy
from turnout.engine.core.scope import load_output_scope
from turnout.engine.core.state import Run, step_id
from turnout.engine.core.steps import complete_step
from turnout.engine.core.tree import Effect, Tree
from turnout.engine.policies.workspace import commit_of
from turnout.values import Json, Value


class CacheKey(State, tag="cache"):
    """The key under which the step's result is to be kept."""

    key: str


class CachedResult(Effect):
    key: str
    run_id: str
    step: int
    value: str
    made_at: float
    expires_at: float


class Cached(Need[CachedResult | None], frozen=True):
    """The newest result that is kept under this key."""

    key: str


class CachePolicy(Policy):
    def applies_to(self, node: PlannedNode) -> bool:
        return bool(node.cache_seconds)

    def before_offer(self, tree: Tree, run: Run, node: PlannedNode) -> bool:
        key = _key(tree, run, node)
        kept = tree.facts.get(Cached(run.id, key))
        if kept is None or kept.made_at + (node.cache_seconds or 0) <= tree.facts.now:
            run.cursor.drop(CacheKey)
            run.cursor.policies.append(CacheKey(key))
            return False
        scope, reused = load_output_scope(tree, run, node), step_id(kept.run_id, kept.step)
        run.cursor.drop(CacheKey)
        complete_step(tree, run, node, Value(kept.value), scope, Detail(reused_from=reused))
        return True

    def on_complete(self, tree: Tree, run: Run, node: PlannedNode, result: Value, completed: Entry) -> None:
        cursor, now = run.cursor, tree.facts.now
        if (kept := cursor.find(CacheKey)) and not cursor.messages:  # The key does not cover what they said.
            until = now + (node.cache_seconds or 0)
            tree.effects.append(CachedResult(kept.key, run.id, cursor.step, result.text, now, until))

    def on_reopen(self, run: Run) -> None:
        if run.cursor.resolved_with:  # A result that an operator gives is not kept.
            run.cursor.drop(CacheKey)


def _key(tree: Tree, run: Run, node: PlannedNode) -> str:
    """Digest all that the step is told, except for what only names this run. May load."""
    cursor = run.cursor
    brief: dict[str, Json] = tree.facts.get(BriefOf(run.id, cursor.step)).data if node.has_brief else {}
    told = {name: value for name, value in brief.items() if name not in ("workspace", "conversation")}
    if cursor.queue is not None:
        told["queue"] = cursor.queue
    input = tree.value(run, cursor.input).data
    return values.digest([node.identity(), input, told, commit_of(run), cursor.distinct_child])
