"""An expression in a field that takes none is refused, and braces that are only text are not."""

import pytest

from turnout import wire
from turnout.definition.loader import load
from turnout.definition.model.tasks import task_workflow
from turnout.definition.offline_plans import link_export
from turnout.errors import Invalid
from turnout.values import dumps

X = "{{ input.x }}"
SCRIPT = {"kind": "script", "command": "true"}
AGENT = {"kind": "agent", "prompt": "Go."}


def flow(node, **fields):
    return dumps({"name": "flow", **fields, "nodes": {"a": node}})


def refusal(text):
    with pytest.raises(Invalid) as raised:
        load(text)
    [problem] = raised.value.problems
    return problem


@pytest.mark.parametrize(
    ("key", "node"),
    [
        ("command", {**SCRIPT, "command": f"rm -r {X}"}),
        ("command", {**SCRIPT, "command": ["ls", "{{input.x|nosuch}}"]}),
        ("command", {**SCRIPT, "command": "ls {{ folder }}"}),
        ("command", {**SCRIPT, "command": "ls {% if input.all %}-a{% endif %}"}),
        ("command", {**SCRIPT, "command": "docker inspect -f '{{.Id}}' {{ input.name }}"}),
        ("command", {**SCRIPT, "command": "echo ${{ github.ref }} ${{ input.x }}"}),
        ("context", {**AGENT, "context": {"instructions": "Refund at most ${{ run.input.limit }}."}}),
        ("label", {**SCRIPT, "label": "${{ 2 * nodes.a.price | round }}"}),
        ("env", {**SCRIPT, "env": {X: "1"}}),
        ("label", {**SCRIPT, "label": f"For {X}"}),
        ("name", {"kind": "task", "name": X}),
        ("profile", {**AGENT, "profile": X}),
        ("context", {**AGENT, "context": {"instructions": f"Mind {X}."}}),
        ("context", {**AGENT, "context": {"tools": [X]}}),
        ("outcomes", {**AGENT, "outcomes": [X]}),
        ("output_schema", {**AGENT, "output_schema": {"properties": {"n": {"default": X}}}}),
        ("code", {"kind": "cell", "code": f"return {X} + 1"}),
        ("cases", {"kind": "condition", "cases": [{"path": "a", "equals": X, "next": "a"}]}),
        ("members", {"kind": "team", "members": {"m": {"role": X, "brief": X, "queue": X}}}),
    ],
)
def test_it_is_refused_unless_it_is_meant_as_written(key, node):
    problem = refusal(flow(node))
    assert "never evaluated" in problem.message and f'"verbatim: [{key}]"' in problem.message
    assert problem.path.startswith(f"$.nodes.a.{key}")
    load(flow({**node, "verbatim": [key]}))
    load(flow(node, verbatim=["nodes"]))


def test_bodies_and_the_workflows_own_fields_are_checked():
    inner = {"nodes": {"b": {**SCRIPT, "command": X}}}
    branch = {"kind": "parallel", "branches": {"one": {**inner, "when": "{{ input.go }}"}}}
    assert refusal(flow({"kind": "map", "each": branch})).path.endswith("each.branches.one.nodes.b.command")
    assert refusal(flow(SCRIPT, title=X, workspace={"repo": X})).path == "$.title"


@pytest.mark.parametrize("key", ["timeout", "priority", "max_visits", "capture", "next", "env"])
def test_a_field_of_another_type_says_that_it_takes_none(key):
    assert "takes no expression" in refusal(flow({**SCRIPT, key: X})).message


@pytest.mark.parametrize(
    "command",
    [
        "docker inspect --format '{{.Id}}' web",
        "docker inspect -f '{{json .State}} {{index .Config.Labels \"a\"}} {{.input}}' web",
        "kubectl get pods -o go-template='{{range .items}}{{.metadata.name}}{{end}}'",
        "echo 'ref: ${{ github.ref }} ${{ secrets.KEY }}' > ci.yaml",
        "echo '${{ inputs.dry-run }} ${{ steps.run.outputs.index }} ${{ github.workspace }}'",
        'python -c \'print(f"{{\\"input\\": {1}}}")\'',
        "echo {{a,b},c} '{\"a\":{\"b\":1}}' 'int m[1][1] = {{0}};'",
    ],
)
def test_another_languages_braces_need_no_mark(command):
    load(flow({**SCRIPT, "command": command}))


def test_verbatim_names_only_keys_that_take_no_expression():
    assert 'Did you mean "command"' in refusal(flow({**SCRIPT, "verbatim": ["comand"]})).message
    assert "{% raw %}" in refusal(flow({**AGENT, "verbatim": ["prompt"]})).message


def test_a_tasks_docstring_and_a_published_version_keep_their_braces():
    task_workflow("render", {}, {"description": X}, f"Fills in {X}.")
    node = {**SCRIPT, "command": f"echo {X}", "cwd": "{{cookiecutter.name}}", "queue": "{{"}
    version = wire.ExportedVersion("id", "flow", 1, None, "me", {}, flow(node))
    planned = link_export(wire.Export(1, [version])).top.nodes["a"]
    assert (planned.templates, planned.work.lane.queue) == ({}, "{{")
