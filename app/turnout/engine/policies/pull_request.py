"""`pull_request`: noting the pull request that a step's output names, so that its runs can be found."""

from turnout.definition.model.pull_requests import PullRequest, pull_request
from turnout.definition.plan import PlannedNode
from turnout.engine.core.protocols import Policy, Scope
from turnout.engine.core.scope import evaluate
from turnout.engine.core.state import StepError
from turnout.engine.core.tree import Effect, Tree


class PullRequestNamed(Effect):
    pull_request: PullRequest


class PullRequestPolicy(Policy):
    def applies_to(self, node: PlannedNode) -> bool:
        return "pull_request" in node.templates

    def before_completion(self, tree: Tree, node: PlannedNode, scope: Scope) -> None:
        if (named := evaluate(node, "pull_request", scope)) is None:
            return
        try:
            tree.effects.append(PullRequestNamed(pull_request(named)))
        except ValueError as error:
            raise StepError("expression", f"pull_request: {error}.") from None
