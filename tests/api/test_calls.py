"""Values come back as given, and those that cannot are refused at the door."""

import json

from tests.support.service import next_claim, publish, start
from turnout import limits

AGENT = {"kind": "agent", "prompt": "Go."}
AWKWARD = {"z": 2**53 + 1, "a": -(10**40), "m\0": "a\0b \\u0000 😀 \u2028", "10": [0.1, 1e300], "2": {}}


def same(left, right):
    """Key order counts."""
    return json.dumps(left) == json.dumps(right)


def nested(depth):
    return "[" * depth + "]" * depth


async def test_values_come_back_as_given(send):
    async def call(method, path, body=None):
        answer = await send(method, f"/v1{path}", body)
        assert answer.is_success, answer.text
        return answer.json()

    each = {
        "kind": "agent",
        "prompt": "\0😀 {{ input['m\\u0000'] }} {{ input.z }}",
        "output_schema": {"const": AWKWARD},
    }
    node = {
        "kind": "map",
        "items": ["{{ input }}", AWKWARD],
        "concurrency": 1,
        "join": "collect",
        "each": each,
    }
    definition = {"nodes": {"m": node}, "name": "flow"}
    await call("POST", "/workflows", definition)
    assert same((await call("GET", "/workflows/flow"))["definition"], definition)

    run = await call(
        "POST", "/runs", {"workflow": "flow", "input": AWKWARD, "key": "😀", "labels": {"é": "😀"}}
    )
    [first] = (await call("POST", "/work/claim", {"wait": 30}))["items"]
    body = {"token": first["token"], "output": AWKWARD}
    await call("POST", f"/work/{first['id']}/result", body)
    [second] = (await call("POST", "/work/claim", {"wait": 30}))["items"]
    for held in (first, second):
        assert same([held["input"], held["output_schema"]], [AWKWARD, {"const": AWKWARD}])
        assert held["prompt"] == f"\0😀 {AWKWARD['m' + chr(0)]} 9007199254740993"
    await call("POST", f"/work/{second['id']}/result", body | {"token": second["token"]})

    run = await call("GET", f"/runs/{run['id']}?wait=30")
    [step] = (await call("GET", f"/runs/{run['id']}/steps"))["items"]
    joined = [record[field] for record in run["output"] for field in ("input", "output")]
    assert same([run["input"], step["input"], *joined], [AWKWARD] * 6)
    assert (run["key"], run["labels"], step["output"]) == ("😀", {"é": "😀"}, run["output"])


async def test_error_text_is_cleaned_and_never_refused(service, send, http):
    await publish(service, {"a": AGENT})
    long = "first " + "x" * 1_000_000 + " last"
    for given, kept in [("a\0b 😀", "a\ufffdb 😀"), ("cut in half: \ud83d", "cut in half: ?"), (long, None)]:
        run, held = await start(service), await next_claim(service)
        body = {"token": held.token, "error": given, "retryable": False}
        assert (await send("POST", f"/v1/work/{held.id}/fail", body)).json().get("run_status") == "failed"
        message = (await http.get(f"/v1/runs/{run.id}")).json()["error"]["message"]
        assert message == kept or given is long
    head, note, tail = message.split("\n")
    assert long.startswith(head) and long.endswith(tail) and len(message) <= limits.ERROR_CHARS
    assert note == f"[{len(long) - len(head) - len(tail)} characters cut]"


async def test_a_value_that_cannot_be_kept_is_refused_and_changes_nothing(service, http, db):
    await publish(service, {"a": AGENT})
    await start(service)
    held = await next_claim(service)
    doors = {
        "/v1/runs": '{"workflow": "flow", "key": "k", "input": %s}',
        f"/v1/work/{held.id}/result": f'{{"token": "{held.token}", "output": %s}}',
    }
    refusals = [
        *((f'{{"a": [{number}]}}', 422, ".a[0]") for number in ("NaN", "-Infinity", "1e999")),
        ('{"a": "\\ud800"}', 422, "surrogate"),
        ('{"\\ud800": 1}', 422, "surrogate"),
        ("[\n1,]", 422, "line 2"),
        ("9" * 5000, 422, "digits"),
        (nested(limits.JSON_DEPTH + 1), 413, "128 levels"),
        (nested(100_000), 413, "128 levels"),
        (f'"{"x" * limits.SUBMITTED_VALUE_BYTES}"', 413, "8 MiB"),
    ]
    for path, body in doors.items():
        for value, status, cause in refusals:
            answer = await http.post(path, content=body % value)
            assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text[:300]
    answer = await http.post("/v1/runs", content=b" " * (limits.REQUEST_BYTES + 1))
    assert (answer.status_code, answer.json()["code"]) == (413, "limit_exceeded")
    assert db.execute("SELECT count(*) FROM history").fetchone() == (2,)
    for path, body in doors.items():
        assert (await http.post(path, content=body % nested(limits.JSON_DEPTH))).is_success


async def test_a_refusal_is_a_problem_document_that_names_the_place(service, http):
    await publish(service, {"a": {**AGENT, "output_schema": {"items": {"type": "integer"}}}})
    await start(service)
    held = await next_claim(service)
    cases = [
        ("/v1/runs", {"workflow": "flow", "inptu": 1}, 422, "invalid_request", "inptu"),
        ("/v1/runs", {"workflow": "flow", "priority": "1"}, 422, "invalid_request", "$.priority"),
        ("/v1/runs", {"workflow": "flwo"}, 404, "workflow_not_found", 'Did you mean "flow"'),
        ("/v1/runs", {"workflow": "flow", "version": 2}, 404, "version_not_found", "latest is 1"),
        ("/v1/runs", None, 422, "invalid_request", "body"),
        ("/v1/runs?wait=61", {"workflow": "flow"}, 422, "invalid_request", "wait"),
        ("/v1/runs/batch", {"runs": [{"workflow": "flow"}] * 1001}, 422, "invalid_request", "1000"),
        (
            f"/v1/work/{held.id}/result",
            {"token": held.token, "output": ["a", 1, "c"]},
            422,
            "contract",
            "$[2]",
        ),
        (f"/v1/work/{held.id}/result", {"token": "mine", "output": []}, 409, "stale_token", "Claim again"),
        ("/v1/nothing", None, 404, "not_found", ""),
    ]
    for path, body, status, code, cause in cases:
        answer = await http.post(path, json=body)
        problem = answer.json()
        assert (answer.status_code, problem["status"], problem["code"]) == (status, status, code), problem
        assert answer.headers["content-type"] == "application/problem+json"
        assert cause in problem["detail"] + str(problem["errors"]), problem


async def test_a_refusal_has_a_path_even_at_the_top_and_says_what_to_write(send):
    [problem] = (await send("POST", "/v1/runs", {"workflow": "flow", "inptu": 1})).json()["errors"]
    assert problem["path"] == "$" and problem["message"].endswith('Did you mean "input"?')
    assert 'Did you mean "limits"?' in (await send("POST", "/v1/runs/x/retry", {"limit": 1})).json()["detail"]
    assert "nothing at /v1/v1/runs" in (await send("GET", "/v1/v1/runs")).json()["detail"]
