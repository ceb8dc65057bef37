"""Adding up tokens and cost."""

import pytest

from tests.support.service import ended, publish, start
from turnout import wire
from turnout.service.runs import node_search
from turnout.wire import CostSum, TokenSum, amounts

ASK = {"kind": "agent", "prompt": "Go.", "retry": {"delay": 0}}


async def test_usage_covers_descendants_and_never_takes_unknown_for_zero(service, api, monkeypatch):
    monkeypatch.setattr(node_search, "_PAGE", 2)
    await publish(service, {"ask": ASK}, name="child")
    each = {"kind": "workflow", "workflow": "child"}
    nodes = {"ask": {**ASK, "next": "all"}, "all": {"kind": "map", "items": [1, 2], "each": each}}
    await publish(service, nodes, limits={"tokens": 5000})
    run = await start(service)

    [held] = await api.claim()
    await api.fail(held.id, held.token, "It died.")
    used = await api.usage(run.id)
    assert (used.total.tokens, used.total.cost_usd) == (TokenSum(None, 1), CostSum(None, 1))
    assert amounts.summary(used.total, used.limits).startswith("tokens unknown (limit 5,000), cost unknown")

    parts = [wire.ModelUsage("large", 900, 90, 0.075), wire.ModelUsage("small", 100, 10, 0.025)]
    reports = [
        wire.Usage(None, 1000, 100, 0.1, models=parts),
        wire.Usage("small", 7, 3, 0.2),
        wire.Usage("small", 5),
    ]
    for usage in reports:
        [held] = await api.claim(wait=30)
        await api.submit(held.id, held.token, None, usage=usage)
    used = await api.usage(run.id)
    assert (used.total.tokens, used.total.cost_usd) == (TokenSum(1115, 2), CostSum(0.3, 2))
    assert {one.model: (one.attempts, one.tokens) for one in used.models} == {
        None: (1, TokenSum(None, 1)),
        "large": (1, TokenSum(990, 0)),
        "small": (3, TokenSum(125, 1)),
    }
    assert [(one.workflow, one.node, one.tokens.value) for one in used.nodes] == [
        ("flow", "ask", 1100),
        ("child", "ask", 15),
    ]
    assert amounts.summary(used.total, used.limits) == (
        "tokens at least 1,115 (limit 5,000), cost at least $0.30; 4 agent attempts, 2 not fully reported"
    )
    child = await api.usage(held.run_id)
    assert (child.total.attempts, child.total.tokens, child.limits.tokens) == (1, TokenSum(5, 1), 5000)


async def test_a_tree_without_agents_has_used_nothing_and_its_history_is_not_read(service, api, db):
    await publish(service, {"all": {"kind": "map", "items": [1, 2], "each": {"kind": "transform"}}})
    run = await ended(service, await start(service))
    db.execute("ALTER TABLE history RENAME detail TO hidden")
    try:
        used = await api.usage(run.id)
    finally:
        db.execute("ALTER TABLE history RENAME hidden TO detail")
    assert (used.total.attempts, used.total.cost_usd, used.nodes) == (0, CostSum(0, 0), [])


@pytest.mark.parametrize(
    ("cost", "shown"),
    [(0, "$0.00"), (0.00004321, "$0.000043"), (0.02, "$0.02"), (0.0999, "$0.10"), (1234.5, "$1,234.50")],
)
def test_a_small_cost_is_not_rounded_to_nothing(cost, shown):
    assert amounts.cost(CostSum(cost, 0)) == shown


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        (wire.Usage("gpt-5", 1_000_000, 100_000, None, 400_000), CostSum(1.8, 0)),
        # The sum of many requests is not charged as one long one.
        (wire.Usage("anthropic/claude-sonnet-4-5", 2_000_000, 0), CostSum(6, 0)),
        (wire.Usage("gpt-5", 1_000_000, 0, 0.5), CostSum(0.5, 0)),
        (wire.Usage(cost_usd=0.5, models=[wire.ModelUsage("gpt-5", 1_000_000, 0)]), CostSum(0.5, 0)),
        (
            wire.Usage(
                cost_usd=1, models=[wire.ModelUsage("a", 1, 1, 1), wire.ModelUsage("gpt-5", 0, 10**5)]
            ),
            CostSum(2, 0),
        ),
        (wire.Usage("home/made", 10, 10), CostSum(None, 1)),
        (wire.Usage("gpt-5", 10), CostSum(None, 1)),
    ],
)
async def test_tokens_that_come_without_a_cost_are_priced_by_their_model(service, api, usage, cost):
    await publish(service, {"ask": ASK})
    run = await start(service)
    [held] = await api.claim()
    await api.submit(held.id, held.token, None, usage=usage)
    assert (await api.usage(run.id)).total.cost_usd == cost
