# Generate, evaluate, a review panel, repair: a loop that ends when the text passes, or when it is stuck.
#
#   turnout run workflows/converge.yaml --input '{"topic": "Harbour silt", "terms": ["dredging"], "words": 80}'
#
# The run waits until agents claim its steps, as with `turnout agent --provider claude`.
name: converge
title: Converge on an abstract
description: Write an abstract, and repair it until it passes the checks and a panel, or stops improving.
input_schema:
  type: object
  required: [topic, terms, words]
  properties:
    topic: {type: string, minLength: 1}
    terms: {type: array, items: {type: string}}
    words: {type: integer, minimum: 1}
limits: {steps: 60}

nodes:
  generate:
    kind: agent
    prompt: >-
      Write a title and an abstract on {{ input.topic }}, in at most {{ input.words }} words.
      Use each of these terms: {{ input.terms | join(", ") }}.
    context: {conversation: author}
    output_schema: &draft
      type: object
      required: [title, text]
      properties:
        title: {type: string, minLength: 1}
        text: {type: string, minLength: 1}
    next: draft

  # The latest draft, whether it was generated or repaired.
  draft: {kind: transform, next: evaluate}

  evaluate:
    kind: script
    label: Check length and terms
    retry_safe: true
    input: {text: "{{ input.text }}", terms: "{{ run.input.terms }}", words: "{{ run.input.words }}"}
    command: |
      "$TURNOUT_PYTHON" -c '
      import json, sys
      asked = json.load(sys.stdin)
      faults = [f"It lacks the term {term}." for term in asked["terms"] if term.lower() not in asked["text"].lower()]
      if len(asked["text"].split()) > asked["words"]:
          faults.append("It is too long.")
      print(json.dumps({"outcome": "fail" if faults else "pass", "findings": faults}))'
    next: {pass: panel, fail: repair}

  # Each reviewer is given only its own evidence, so its verdict stands until that changes.
  panel:
    kind: parallel
    join: {quorum: 2, when: "{{ output.outcome == 'approved' }}"}
    branches:
      title:
        kind: agent
        input: "{{ nodes.draft.title }}"
        prompt: Is this title specific and honest?
        context: {fresh: true}
        cache: 1d
        outcomes: [approved, changes_requested]
        output_schema: &verdict
          type: object
          required: [finding]
          properties:
            finding: {type: string}
      text:
        kind: agent
        input: "{{ nodes.draft.text }}"
        prompt: Would a reader from another field understand this abstract?
        context: {fresh: true}
        cache: 1d
        outcomes: [approved, changes_requested]
        output_schema: *verdict
    output:
      findings: ["{{ output.results.title.output.finding }}", "{{ output.results.text.output.finding }}"]
    next: {met: done, not_met: repair}

  repair:
    kind: agent
    input: {draft: "{{ nodes.draft }}", findings: "{{ input.findings }}"}
    prompt: Repair the draft so that it answers each finding. Leave alone what nobody faulted.
    context: {conversation: author}
    # A draft that has been here before is not progress, even if it differs from the last one.
    progress: {value: "{{ nodes.draft }}", patience: 2}
    output_schema: *draft
    on_failure: {no_progress: stuck}
    next: draft

  done:
    kind: exit
    input: {converged: true, draft: "{{ nodes.draft }}"}

  stuck:
    kind: exit
    input: {converged: false, draft: "{{ nodes.draft }}", findings: "{{ input.input.findings }}"}
