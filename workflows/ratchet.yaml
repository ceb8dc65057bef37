# A ratchet: a measured value may match the best so far or beat it, and the run fails if it is worse.
# Lower is better. Other workflows use it as a child, with `{kind: workflow, workflow: ratchet}`.
#
#   turnout run workflows/ratchet.yaml --input '{"metric": "lint-warnings", "value": 41}'
name: ratchet
title: Let a metric only improve
description: Compare a value with the lowest that any run has reported, and keep the lower.
input_schema:
  type: object
  required: [metric, value]
  properties:
    metric: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$", maxLength: 200}
    value: {type: number}
  additionalProperties: false

nodes:
  read:
    kind: script
    # An agent's token cannot write in a scope that begins with "guarded.", so it cannot move the bar.
    command: turnout memory get guarded.ratchets "$METRIC" --json
    env: {METRIC: "{{ run.input.metric }}"}
    retry_safe: true
    max_visits: 100
    next: compare

  compare:
    kind: condition
    cases:
      - {when: "{{ input.revision == 0 or run.input.value < input.value }}", next: lower}
      - {when: "{{ run.input.value > input.value }}", next: worse}
    next: done

  # If another run has written since `read`, this write is refused, and the comparison is made again.
  lower:
    kind: script
    input: "{{ run.input.value }}"
    command: |
      turnout memory set guarded.ratchets "$METRIC" - --revision "$REVISION"
      case $? in
        0) echo '{"outcome": "stored"}' ;;
        3) echo '{"outcome": "overtaken"}' ;;
        *) exit 1 ;;
      esac
    env: {METRIC: "{{ run.input.metric }}", REVISION: "{{ nodes.read.revision }}"}
    retry_safe: true
    next: {stored: done, overtaken: read}

  done:
    kind: exit
    input: {best: "{{ run.input.value }}", before: "{{ nodes.read.value }}"}

  worse:
    kind: exit
    fail: "{{ run.input.metric }} has gone from {{ nodes.read.value }} up to {{ run.input.value }}."
