"""Sums and differences of usage, in which an unknown figure never turns into zero."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from turnout.agents.profiles import Prices
from turnout.wire import ModelUsage, Usage

_FIGURES = ("input_tokens", "output_tokens", "cached_tokens", "cost_usd")
_MODELS = 100


def summed(parts: Sequence[ModelUsage]) -> Usage | None:
    """Add up the known figures. A part that lacks some keeps its own entry in `models`, so that gaps show."""
    alike: dict[tuple[object, ...], list[ModelUsage]] = {}
    for part in parts:
        alike.setdefault((part.model, *(getattr(part, name) is None for name in _FIGURES)), []).append(part)
    models = [ModelUsage(group[0].model, **_sums(group)) for group in alike.values()]
    if len(models) > 1:
        return Usage(**_sums(models), models=models[:_MODELS])
    return Usage(models[0].model, **_sums(models)) if models else None


def parts_of(usage: Usage | None) -> list[ModelUsage]:
    return [] if usage is None else usage.models or [ModelUsage(usage.model, **_sums([usage]))]


def since(before: Usage | None, totals: Iterable[ModelUsage]) -> list[ModelUsage]:
    """Return how much each model's running total has grown. One that shrank was reset, so counts whole."""
    earlier = {part.model: part for part in parts_of(before)}
    grown = []
    for now in totals:
        old = earlier.get(now.model, ModelUsage())
        growth = {
            name: round(figure - (getattr(old, name) or 0), 10)
            for name in _FIGURES
            if (figure := getattr(now, name)) is not None
        }
        if any(growth.values()):
            grown.append(now if min(growth.values()) < 0 else replace(now, **growth))
    return grown


def priced(part: ModelUsage, prices: Prices | None) -> ModelUsage:
    if prices is None or part.input_tokens is None or part.output_tokens is None:
        return part
    cached = min(part.cached_tokens or 0, part.input_tokens)
    cached_price = prices.input if prices.cached_input is None else prices.cached_input
    cost = (part.input_tokens - cached) * prices.input + cached * cached_price
    return replace(part, cost_usd=round((cost + part.output_tokens * prices.output) / 1e6, 10))


def _sums(parts: Sequence[ModelUsage]) -> dict[str, Any]:
    known = {name: [each for part in parts if (each := getattr(part, name)) is not None] for name in _FIGURES}
    return {name: round(sum(figures), 10) for name, figures in known.items() if figures}
