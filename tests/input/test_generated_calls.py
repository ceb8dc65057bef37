"""schemathesis, against a server with no worker, so that nothing which it makes up is ever carried out."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.api.routes.test_every_route import FLOW, operations, things
from tests.support.service import publish

PROGRAM = Path(__file__).parents[2] / ".venv/schemathesis/bin/schemathesis"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.heavy
@pytest.mark.skipif(not PROGRAM.exists() and not os.environ.get("CI"), reason=".ci/run installs schemathesis")
@pytest.mark.timeout(0 if "TURNOUT_TEST_FUZZ" in os.environ else 240)
async def test_generated_calls_get_answers_that_fit_the_document_and_no_500(
    service, server_url, admin_token, rounds, tmp_path, caplog
):
    flow = (await publish(service, FLOW)).id
    known = {operation["operationId"]: await things(service, flow) for _, _, operation in operations()}
    options = {
        "--header": f"Authorization: Bearer {admin_token}",
        "--checks": CHECKS,
        "--phases": "fuzzing" if rounds == 1 else "coverage,fuzzing",
        "--max-examples": 2 * rounds,
        "--seed": rounds,
        "--max-redirects": 0,
        "--request-timeout": 60,
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--warnings": "off",
    }
    command = [PROGRAM, "run", f"{server_url}/openapi.json", "--no-shrink"]
    done = await asyncio.to_thread(
        subprocess.run,
        [*command, *(f"{name}={value}" for name, value in options.items())],
        cwd=tmp_path,
        env=os.environ
        | {
            "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("generated_calls.py")),
            "TURNOUT_TEST_THINGS": json.dumps(known),
            "no_proxy": "*",
        },
        capture_output=True,
        text=True,
    )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert f"Tested: {len(known)}\n" in done.stdout
    assert "Traceback" not in caplog.text
