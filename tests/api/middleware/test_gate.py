"""Hosts, origins and tokens."""

import httpx

from tests.support.service import new_token, publish, start
from turnout.api.server import listen, serving, url_of

AGENT = {"kind": "agent", "prompt": "Go."}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def test_only_known_hosts_and_the_servers_own_origin_are_answered(service, admin_token):
    cases = {
        ("localhost:4320", None): None,
        ("[::1]:4320", "http://[::1]:4320"): None,
        ("Turnout.example", "https://turnout.example"): None,
        ("rebound.example", None): "host_not_allowed",
        ("localhost.rebound.example", None): "host_not_allowed",
        ("[", None): "host_not_allowed",
        ("localhost:4320", "http://localhost:9999"): "origin_not_allowed",
        ("localhost:4320", "null"): "origin_not_allowed",
    }
    with listen("127.0.0.1", 0) as listening:
        http = httpx.AsyncClient(base_url=url_of(listening), headers=bearer(admin_token), trust_env=False)
        async with serving(service, listening, ["turnout.example"]), http:
            for (host, origin), code in cases.items():
                headers = {"Host": host} | ({"Origin": origin} if origin else {})
                assert (await http.get("/v1/runs", headers=headers)).json().get("code") == code, headers
            assert (await http.get("/health", headers={"Host": "probe.example"})).is_success


async def test_a_token_is_shown_once_is_stored_hashed_and_can_be_revoked(http, db):
    made = (await http.post("/v1/tokens", json={"owner": "reader", "roles": ["viewer"]})).json()
    assert (await http.get("/v1/runs", headers=bearer(made["token"]))).is_success
    stored = str(db.execute("SELECT * FROM tokens").fetchall())
    assert made["token"] not in stored + (await http.get("/v1/tokens")).text
    await http.delete(f"/v1/tokens/{made['id']}")
    refused = await http.get("/v1/runs", headers=bearer(made["token"]))
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")


async def test_an_agent_keeps_to_its_own_runs_and_its_tokens_queues(service, http):
    await publish(service, {"a": {**AGENT, "queue": "mine"}}, "mine")
    await publish(service, {"a": AGENT})
    theirs = await start(service)
    http.headers.update(bearer(await new_token(service, "agent", ["mine"])))

    assert (await http.post("/v1/work/claim")).json()["items"] == []
    assert (await http.get("/v1/work")).json()["items"] == []
    assert (await http.post("/v1/work/claim", json={"queue": "default"})).status_code == 403
    assert (await http.post(f"/v1/work/{theirs.waiting_on.work_id}/claim")).status_code == 403

    own = (await http.post("/v1/runs", json={"workflow": "mine"})).json()["id"]
    [held] = (await http.post("/v1/work/claim")).json()["items"]
    await http.post(
        f"/v1/work/{held['id']}/fail", json={"token": held["token"], "error": "No.", "retryable": False}
    )
    assert (await http.post(f"/v1/runs/{own}/retry", json={"limits": {"steps": 9}})).status_code == 403
    assert (await http.post(f"/v1/runs/{own}/retry")).json()["status"] == "running"
    assert (await http.post(f"/v1/runs/{own}/cancel")).json()["status"] == "cancelled"
