import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from turnout.cli.main import main
from turnout.definition.forecast import as_mermaid, forecast
from turnout.definition.loader import load_data, read_data
from turnout.definition.offline_plans import link

EXAMPLES = Path(__file__).parents[2] / "workflows"
AGENT = "kind: agent, prompt: Go., retry: {attempts: 1}"


def planned(nodes, children=(), **fields):
    nodes = read_data(nodes.replace("AGENT", AGENT)) if isinstance(nodes, str) else nodes
    return forecast(link(map(load_data, [*children, {"name": "flow", "nodes": nodes, **fields}]))["flow"])


def counts(found):
    return [(each.least, each.most) for each in (found.steps, found.agent_calls, found.child_runs)]


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("{a: {kind: agent, prompt: Go., cache: 1d}}", [(1, 1), (0, 3), (0, 0)]),
        # The tighter of two limits ends the loop, and the visit past it is a step too.
        (
            """{a: {AGENT, max_visits: 3, next: b}, b: {AGENT, max_visits: 90, next: {y: c, n: a}},
                c: {kind: exit}}""",
            [(3, 7), (2, 6), (0, 0)],
        ),
        (
            "{a: {AGENT, max_visits: 3, next: a, on_failure: {max_visits: b}}, b: {kind: exit}}",
            [(5, 5), (3, 3), (0, 0)],
        ),
        (
            "{a: {AGENT, next: b}, b: {kind: transform, next: {y: c, n: a}}, c: {kind: exit}}",
            [(3, 1000), (1, 500), (0, 0)],
        ),
        ("{a: {kind: map, items: [1, 2, 3], each: {AGENT}, join: {quorum: 2}}}", [(3, 4), (2, 3), (3, 3)]),
        (
            """{a: {kind: parallel, branches: {x: {AGENT}, w: {AGENT, when: "{{ input }}"},
                y: {AGENT, needs: [x], sends_back: {to: x, when: "{{ output }}", max: 2}}}}}""",
            [(3, 8), (2, 7), (2, 7)],
        ),
        ("{a: {kind: team, max_turns: 5, members: {x: {}, y: {kind: human}}}}", [(2, 6), (1, 15), (1, 5)]),
        ("{a: {kind: exit, fail: Never.}}", [(None, 1), (None, 0), (None, 0)]),
        ("{a: {kind: cell, code: return 1, max_calls: 0}}", [(1, 1), (0, 0), (0, 0)]),
    ],
)
def test_the_least_and_the_most_are_counted(nodes, expected):
    assert counts(planned(nodes)) == expected


def test_a_workspace_adds_its_hidden_steps():
    nodes = "{a: {AGENT, workspace: write, next: b}, b: {AGENT, workspace: read}}"
    found = planned(nodes, workspace={"repo": "/src"})
    assert counts(found)[0] == (3, 4)
    assert [node.id for node in found.graphs[0].nodes] == ["a", "b"]
    assert [need.name for need in found.needs.repositories] == ["/src"]


def test_what_cannot_be_counted_says_why_until_a_contract_limits_it():
    nodes = '{a: {kind: map, items: "{{ input.files }}", concurrency: 4, each: {kind: task, name: scan}}}'
    found = planned(nodes)
    assert (counts(found), found.at_once) == ([(1, None), (0, 0), (0, None)], 4)
    assert "flow/a" in found.steps.why
    limited = planned(nodes, input_schema={"properties": {"files": {"minItems": 1, "maxItems": 2}}})
    assert (counts(limited), limited.at_once) == ([(2, 3), (0, 0), (1, 2)], 2)
    assert "up to 7 times" in planned("{a: {kind: cell, code: return 1, max_calls: 7}}").agent_calls.why


def test_needs_include_those_of_children_and_members():
    script = {
        "kind": "script",
        "command": ["make", "a b"],
        "env": {"KEY": "{{ secrets.KEY }}"},
        "queue": "ci",
    }
    nodes = """
    a: {kind: workflow, workflow: child, next: b}
    b: {kind: team, members: {x: {profile: [big, small], context: {tools: [web], skills: [law]}}}, next: c}
    c: {kind: task, name: scan}
    """
    needs = planned(nodes, [{"name": "child", "nodes": {"make": script}}]).needs
    assert {sort: [need.name for need in getattr(needs, sort)] for sort in needs.__struct_fields__[:7]} == {
        "queues": ["ci", "default"],
        "tasks": ["scan"],
        "tools": ["web"],
        "skills": ["law"],
        "profiles": ["big or small"],
        "secrets": ["KEY"],
        "commands": ["make 'a b'"],
    }
    assert needs.secrets[0].nodes == ["child/make"]


@pytest.mark.parametrize(
    ("given", "taken", "reason"),
    [
        ("{type: string}", "{type: [object, 'null']}", "$ is text, but must be null or an object"),
        ("{type: integer}", "{type: number}", None),
        ("{enum: [a, b]}", "{enum: [c]}", '$ is one of "a", "b", but must be one of "c"'),
        ("{enum: [1]}", "{const: 1.0}", None),
        ("{type: object, additionalProperties: false}", "{required: [a]}", "$.a is never given"),
        ("{additionalProperties: false}", "{required: [a]}", None),
        ("{type: object, patternProperties: {a: {}}, additionalProperties: false}", "{required: [a]}", None),
        ("{type: object, properties: {a: {type: string}}}", "{properties: {a: {type: array}}}", None),
        (
            "{$defs: {t: {type: string}}, type: object, required: [a], properties: {a: {$ref: '#/$defs/t'}}}",
            "{properties: {a: {anyOf: [{type: array}, {type: 'null'}]}}}",
            "$.a is text, but must be a list",
        ),
        ("{anyOf: [{type: string}, {type: array}]}", "{type: array}", None),
        ("{type: array, items: {type: string}}", "{items: {type: number}}", None),
        ("{type: array, items: {type: string}}", "{minItems: 1, items: {type: number}}", "$[0] is text"),
        ("{type: number, maximum: 1}", "{minimum: 2}", "the value of $ is at most 1, but must be at least 2"),
        (
            "{type: object, required: [a], properties: {a: {$ref: '#'}}}",
            "{properties: {a: {$ref: '#'}}}",
            None,
        ),
    ],
)
def test_contracts_are_warned_of_only_if_no_value_meets_both(given, taken, reason):
    found = planned(
        f"{{a: {{AGENT, output_schema: {given}, next: b}}, b: {{kind: exit, input_schema: {taken}}}}}"
    )
    assert [reason in each.message for each in found.warnings] == ([True] if reason else [])


def test_a_warning_takes_account_of_what_happens_to_a_value_on_its_way():
    child = {"name": "child", "input_schema": {"type": "array"}, "nodes": {"a": {"kind": "exit"}}}
    nodes = """
    reshaped: {AGENT, output_schema: {type: string}, output: "{{ [output] }}", next: call}
    call: {kind: workflow, workflow: child, next: ask}
    ask: {kind: human, prompt: Well?, output_schema: {additionalProperties: false}, next: judge}
    judge: {AGENT, input_schema: {required: [answers]}, next: {good: built, bad: again, odd: last}}
    built: {kind: workflow, workflow: child, input: []}
    again: {kind: workflow, workflow: child}
    last: {kind: exit, input_schema: {properties: {outcome: {const: good}}}}
    """
    warnings = planned(nodes, [child]).warnings
    assert [(each.node, re.search('of "(.*?)"', each.message)[1]) for each in warnings] == [
        ("flow/judge", "again"),
        ("flow/judge", "last"),
    ]


def test_mermaid_has_no_syntax_from_users_text():
    text = '"] --> x[`<img src=x>` %%{init}%% direction LR\nclick _a_ #1; $$x$$ fa:fa-user \\n'
    nodes = {"end": {"kind": "transform", "label": text, "next": {text: "o"}}, "o": {"kind": "exit"}}
    lines = as_mermaid(planned(nodes)).splitlines()
    labels = re.findall('"(.*?)(?:<br>transform)?"', f"{lines[1]} {lines[4]}")
    assert len(lines) == 5 and len(labels) == 2
    for label in labels:
        assert re.fullmatch(r"([a-zA-Z0-9 -]|#\d+;)*", label) and "direction LR" not in label
        shown = re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label)
        assert shown.replace("\u2060", "") == text.replace("\n", " ")
        assert not re.search(r"\$\$|:fa-|\\n", shown)


def test_a_thousand_nodes_in_one_loop_and_children_that_double_are_planned():
    ring = {
        f"n{at}": {
            "kind": "transform",
            "max_visits": 2 + at,
            "next": f"n{(at + 1) % 999}",
            "on_failure": "end",
        }
        for at in range(999)
    }
    assert counts(planned(ring | {"end": {"kind": "exit"}}, limits={"steps": 10**6}))[0] == (2, 2000)

    def twice(level):
        call = {"kind": "workflow", "workflow": f"w{level}"}
        return {"a": call | {"next": "b"}, "b": call}

    chain = [{"name": "w0", "nodes": {"a": {"kind": "exit"}}}]
    chain += [{"name": f"w{level + 1}", "nodes": twice(level)} for level in range(29)]
    assert planned(twice(29), chain).child_runs.most == 2**31 - 2


def test_the_command_plans_a_file_and_its_children_with_no_server():
    def plan(*arguments):
        return CliRunner().invoke(main, ["workflows", "plan", *map(str, arguments)], catch_exceptions=False)

    text = plan(EXAMPLES / "research.yaml").stdout
    assert re.search(r"Agent calls +3 to 45\n", text) and "changes_requested → write" in text
    assert json.loads(plan(EXAMPLES / "research.yaml", "--json").stdout)["at_once"] == 4
    assert "-.->|sends back|" in plan(EXAMPLES / "announcement.yaml", "--mermaid").stdout
    assert "no workflow file" in plan("nowhere.yaml").stderr
