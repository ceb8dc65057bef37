"""The cost of tokens that an agent reported without one, at the list prices that genai-prices ships with."""

from msgspec.structs import replace

from turnout.engine.policies.budget import unpriced
from turnout.wire import ModelUsage, Usage

# An attempt sums many requests, so its totals would wrongly reach the dearer rates for one long request.
_SAMPLE_TOKENS = 1_000
_MOST_DOLLARS = 10**9


def priced(usage: Usage) -> Usage:
    """Return the usage with a cost for each part that lacks one, where its model's prices are known."""
    costs = {id(part): cost for part in unpriced(usage) if (cost := _cost(part)) is not None}
    if not costs:
        return usage
    models = [replace(part, cost_usd=costs.get(id(part), part.cost_usd)) for part in usage.models]
    total = round((usage.cost_usd or 0) + sum(costs.values()), 10)
    return replace(usage, cost_usd=min(total, _MOST_DOLLARS), models=models)


def _cost(part: ModelUsage) -> float | None:
    if part.model is None:
        return None
    import genai_prices  # slow to import, and a server that runs only tasks does without it

    provider, _, model = part.model.partition("/") if "/" in part.model else (None, None, part.model)

    def rate(*kinds: str) -> float:
        sample = genai_prices.Usage(**dict.fromkeys(kinds, _SAMPLE_TOKENS))
        price = genai_prices.calc_price(sample, model, provider_id=provider)
        return float(price.total_price) / _SAMPLE_TOKENS

    read, written = part.input_tokens or 0, part.output_tokens or 0
    cached = min(part.cached_tokens or 0, read)
    try:
        cost = (read - cached) * rate("input_tokens") + written * rate("output_tokens")
        cost += cached * rate("input_tokens", "cache_read_tokens")
    except (LookupError, ValueError):
        return None
    return min(round(cost, 10), _MOST_DOLLARS)
