import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from turnout.definition.loader import load, read_data
from turnout.definition.model.editor_schema import workflow_schema
from turnout.files import data_files

ROOT = Path(__file__).parents[3]
VALIDATOR = Draft202012Validator(workflow_schema())


def test_the_committed_schema_is_current():
    committed = json.loads((ROOT / "docs/workflow.schema.json").read_text())
    assert committed == workflow_schema(), "Run: turnout workflows schema > docs/workflow.schema.json"
    Draft202012Validator.check_schema(committed)


def test_the_schema_accepts_every_example():
    examples = data_files(ROOT / "workflows")
    assert examples
    for path in examples:
        VALIDATOR.validate(read_data(path.read_bytes()))


def test_the_schema_accepts_numbers_where_the_reader_takes_them_as_text():
    text = "{name: a, nodes: {a: {kind: script, command: [sleep, 5], env: {DEBUG: true}, timeout: 30}}}"
    VALIDATOR.validate(load(text).data)


@pytest.mark.parametrize(
    "node",
    [
        "{kind: agnt, prompt: a}",
        "{kind: agent}",
        "{kind: agent, prompt: a, timeout: soon}",
        "{kind: map, each: {kind: transform, nxet: a}}",
    ],
)
def test_the_schema_refuses_slips(node):
    assert not VALIDATOR.is_valid({"name": "a", "nodes": {"a": read_data(node)}})
