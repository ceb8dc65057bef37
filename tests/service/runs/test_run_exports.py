import json

import pytest

from tests.support.service import next_claim, publish, submit
from turnout.errors import NotFound
from turnout.service.runs import exports


@pytest.mark.parametrize(("page", "page_bytes"), [(500, 2**22), (2, 5000), (3, 1)])
async def test_an_export_has_the_whole_tree_and_no_claim_token_however_it_is_paged(
    service, api, http, monkeypatch, page, page_bytes
):
    monkeypatch.setattr(exports, "_PAGE", page)
    monkeypatch.setattr(exports, "_PAGE_BYTES", page_bytes)
    child = {"a": {"kind": "transform", "next": "b"}, "b": {"kind": "agent", "prompt": "Go."}}
    await publish(service, child, "child")
    await publish(service, {"each": {"kind": "map", "each": {"kind": "workflow", "workflow": "child"}}})
    run = await api.start("flow", [2**53 + 1, "\0é", 3, 4, 5], labels={"a": "b"})
    finished, live = await next_claim(service), await next_claim(service)
    await submit(service, finished, {"z": 1, "a": 2})

    text = b"".join([piece async for piece in api.export_run(live.run_id)]).decode()
    assert finished.token not in text and live.token not in text and '"token"' not in text
    export = json.loads(text)
    assert [each["index"] for each in export["runs"]] == [None, 0, 1, 2, 3, 4]
    for each in export["runs"]:
        shown = (await http.get(f"/v1/runs/{each['id']}")).json()
        del shown["waiting_on"]
        assert each == {**shown, "steps": (await http.get(f"/v1/runs/{each['id']}/steps")).json()["items"]}
    assert export["events"] == (await http.get(f"/v1/runs/{run.id}/events")).json()["items"]
    assert {each["name"]: list(each["definition"]["nodes"]) for each in export["definitions"]} == {
        "child": ["a", "b"],
        "flow": ["each"],
    }
    with pytest.raises(NotFound):
        await anext(api.export_run("nothing"))
