"""Paging and filters."""

from tests.support.service import ADMIN, claim, new_token, publish, start, submit

AGENT = {"kind": "agent", "prompt": "Go."}


async def test_every_list_gives_the_same_items_in_pages_of_any_size(service, http):
    for version in range(5):
        await publish(service, {"a": {"kind": "exit", "input": version}}, "many")
        await publish(service, {"a": AGENT}, f"other-{version}")
        await start(service, workflow="other-0", priority=version % 2)
        await new_token(service, "viewer")
    twice = {"kind": "map", "items": [1, 2, 3], "each": {"kind": "transform"}, "max_visits": 2, "next": "a"}
    await publish(
        service, {"a": {**twice, "on_failure": "b"}, "b": {"kind": "map", "items": [1, 2, 3], "each": AGENT}}
    )
    run = await start(service)
    await claim(service, run=run.id, wait=30)
    await claim(service, limit=3)
    sizes = {
        "workflows": 7,
        "workflows/many/versions": 5,
        "tokens": 6,
        "runs": 6,
        f"runs?parent={run.id}": 9,
        f"runs/{run.id}/steps": 4,
        f"runs/{run.id}/events": 39,
        "work": 4,
        "work?status=claimed": 4,
        f"work?run={run.id}": 2,
    }
    for path, size in sizes.items():
        url = http.base_url.join(f"/v1/{path}")
        whole = (await http.get(url)).json()
        assert (len(whole["items"]), whole["next_cursor"]) == (size, None), path
        for limit in {1 + size // 10, size - 1, size}:
            pages = [(await http.get(url.copy_merge_params({"limit": limit}))).json()]
            while cursor := pages[-1]["next_cursor"]:
                pages.append(
                    (await http.get(url.copy_merge_params({"limit": limit, "cursor": cursor}))).json()
                )
            assert [item for page in pages for item in page["items"]] == whole["items"], (path, limit)
            assert len(pages) == -(-size // limit)


async def test_runs_are_found_by_each_filter_newest_first(service, http):
    await publish(service, {"a": AGENT})
    await publish(service, {"a": AGENT}, "other")
    a = await start(service, "a", key="k", labels={"team": "x", "url": "a=b"})
    await start(service, "b", "other", labels={"team": "x"})
    c = await start(service, "c", labels={"team": "y"})
    await submit(service, *await claim(service))
    await service.runs.cancel(ADMIN, c.id)
    found = {
        "": "cba",
        "workflow=flow": "ca",
        "status=completed": "a",
        "status=running": "b",
        "key=k": "a",
        "label=team=x": "ba",
        "label=team=x&label=url=a=b": "a",
        f"id={a.id}&id={c.id.upper()}": "ca",
        "workflow=other&status=cancelled": "",
    }
    for query, inputs in found.items():
        assert [run["input"] for run in (await http.get(f"/v1/runs?{query}")).json()["items"]] == list(
            inputs
        ), query
    assert [run["input"] for run in (await http.get("/v1/runs?values=false")).json()["items"]] == [None] * 3
