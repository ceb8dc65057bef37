"""What is refused at publish in branches, joins, throttles, waits and human steps, and where."""

import pytest

from turnout.definition.loader import load
from turnout.errors import Invalid

# The line that is marked with # is the place of the one problem.
NODES = {
    "a needs b needs a|b needs a needs b": """
    kind: parallel
    branches:
      a:
        kind: transform
        needs: [b]  #
      b: {kind: transform, needs: [a]}""",
    'no branch "wirte".*Did you mean "write"': """
    kind: parallel
    branches:
      write: {kind: transform}
      check: {kind: transform, needs: [wirte]}  #""",
    'its form lacks. Did you mean "reason"': """
    kind: human
    prompt: Well?
    output_schema: {properties: {reason: {type: string}}}
    personal: [raeson]  #""",
    "approvals must agree on it": """
    kind: human
    prompt: Well?
    outcomes: [pay, refuse]
    personal: [outcome]  #""",
    "not a branch that it needs": """
    kind: parallel
    branches:
      a: {kind: transform}
      b: {kind: transform, sends_back: {to: a, when: true}}  #""",
    "quorum of 2, more than its number of branches, 1": """
    kind: parallel
    join: {quorum: 2}  #
    branches: {a: {kind: transform}}""",
    "outcomes of a quorum": """
    kind: map
    join: {quorum: 2}
    outcomes: [passed]  #
    each: {kind: transform}""",
    'cannot have "needs", which is for a branch': """
    kind: transform
    needs: [other]  #""",
    'cannot have "when"': """
    kind: map
    each:
      when: true  #
      nodes: {a: {kind: transform}}""",
    'cannot have "optional"': """
    kind: parallel
    branches:
      a:
        nodes:
          branches: {kind: transform, optional: true}  #""",
    "is not a rate": """
    kind: task
    name: job
    throttle: {key: k, rate: 0.5/s}  #""",
    "'5' is not a rate": """
    kind: task
    name: job
    throttle: {key: k, rate: 5}  #""",
    'To limit the wait, use "deadline"': """
    kind: wait
    signal: go
    timeout: 5m  #""",
    'Put it in "each"': """
    kind: map
    throttle: {key: k, rate: 5/s}  #
    each: {kind: transform}""",
    'unknown key "json".*"body"': """
    kind: http
    url: https://example.com
    json: {a: 1}  #""",
    'secret in its command.*env: {KEY: "{{ secrets.KEY }}"}': """
    kind: script
    command: ./deploy.sh --key {{ secrets.KEY }}  #""",
    "cannot be part of an address": """
    kind: task
    name: job
    queue: legal/eu  #""",
    "limits nothing": """
    kind: task
    name: job
    throttle: {key: k}  #""",
    '"secrets" can be read only': """
    kind: script
    command: "true"
    throttle: {key: "{{ secrets.KEY }}", rate: 1/s}  #""",
    'prompt.*"secrets" can be read only': """
    kind: human
    prompt: Is {{ secrets.KEY }} right?  #""",
    "not a time with a zone": """
    kind: wait
    until: 2030-01-31 09:00:00  #""",
    "exactly one of": """  #
    kind: wait
    signal: go
    duration: 1h""",
    "must be an object": """
    kind: human
    prompt: Well?
    output_schema: {type: string}  #""",
}


@pytest.mark.parametrize("message", NODES)
def test_a_fault_is_refused_with_its_line(message):
    text = f"name: flow\nnodes:\n  one:{NODES[message]}\n"
    with pytest.raises(Invalid, match=message) as refusal:
        load(text, "flow.yaml")
    line = text[: text.index("#")].count("\n") + 1
    assert [(problem.file, problem.line) for problem in refusal.value.problems] == [("flow.yaml", line)]
