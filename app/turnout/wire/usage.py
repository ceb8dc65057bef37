"""What a run's agents have used."""

from msgspec import Struct


class TokenSum(Struct):
    """A sum over attempts. `value` is null if none of them gave the figure.

    With `unknown_attempts`, the true sum is at least `value`.
    """

    value: int | None
    unknown_attempts: int


class CostSum(Struct):
    """As `TokenSum`, in US dollars."""

    value: float | None
    unknown_attempts: int


class Spending(Struct):
    """`tokens` are input and output together. `cached_tokens` are part of `input_tokens`."""

    attempts: int
    tokens: TokenSum
    input_tokens: TokenSum
    output_tokens: TokenSum
    cached_tokens: TokenSum
    cost_usd: CostSum


class ModelSpending(Spending):
    model: str | None


class NodeSpending(Spending):
    """A node within a map, a branch or a team is named by its path, as in `review/security`."""

    workflow: str
    node: str


class Budget(Struct):
    tokens: int | None
    cost_usd: float | None


class RunUsage(Struct):
    """The agent attempts that have ended in a run and its descendants. `limits` are those of its tree."""

    run_id: str
    total: Spending
    models: list[ModelSpending]
    nodes: list[NodeSpending]
    limits: Budget
