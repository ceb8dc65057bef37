"""Formats tokens and cost for people. A sum that lacks some attempts' figures says "at least"."""

from decimal import Decimal

from turnout.wire.runs import ModelUsage
from turnout.wire.usage import Budget, CostSum, Spending, TokenSum


def tokens(amount: TokenSum) -> str:
    return "unknown" if amount.value is None else f"{_at_least(amount)}{amount.value:,}"


def cost(amount: CostSum) -> str:
    return "unknown" if amount.value is None else f"{_at_least(amount)}{_dollars(amount.value)}"


def summary(spent: Spending, limits: Budget) -> str:
    most_tokens = f" (limit {limits.tokens:,})" if limits.tokens else ""
    most_cost = f" (limit {_dollars(limits.cost_usd)})" if limits.cost_usd else ""
    attempts = f"{spent.attempts:,} agent attempt{'s' * (spent.attempts != 1)}"
    if unknown := max(spent.tokens.unknown_attempts, spent.cost_usd.unknown_attempts):
        attempts += f", {unknown:,} not fully reported"
    return f"tokens {tokens(spent.tokens)}{most_tokens}, cost {cost(spent.cost_usd)}{most_cost}; {attempts}"


def of_attempt(usage: ModelUsage) -> str:
    parts = [count for count in (usage.input_tokens, usage.output_tokens) if count is not None]
    used = TokenSum(sum(parts) if parts else None, len(parts) < 2)
    model = f"{usage.model}, " if usage.model else ""
    return f"{model}tokens {tokens(used)}, cost {cost(CostSum(usage.cost_usd, 0))}"


def _at_least(amount: TokenSum | CostSum) -> str:
    return "at least " if amount.unknown_attempts else ""


def _dollars(value: float) -> str:
    """Format a cost. A small one keeps two significant digits, so that it is not rounded to zero."""
    rounded = Decimal(f"{value:.2g}")
    return f"${rounded:f}" if 0 < rounded < Decimal("0.1") else f"${value:,.2f}"
