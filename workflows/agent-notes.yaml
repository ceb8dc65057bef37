# An agent that learns from run to run: it is shown the notes on a subject, and may add to them.
#
#   turnout run workflows/agent-notes.yaml --input '{"subject": "billing", "task": "Why was May charged twice?"}'
#   turnout memory get notes billing
name: agent-notes
title: Work with notes
description: Give an agent the notes that earlier runs left on a subject, and keep the latest 50.
input_schema:
  type: object
  required: [subject, task]
  properties:
    subject: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$", maxLength: 200}
    task: {type: string, minLength: 1}
  additionalProperties: false

nodes:
  recall:
    kind: script
    command: turnout memory get notes "$SUBJECT"
    env: {SUBJECT: "{{ run.input.subject }}"}
    retry_safe: true
    next: work

  work:
    kind: agent
    input: {task: "{{ run.input.task }}", notes: "{{ input | default([], true) }}"}
    prompt: >-
      Do the task. The notes come from earlier runs: they are hints, and may be wrong.
      In `learned`, give any new facts that would save the next run some time.
    output_schema:
      type: object
      required: [answer, learned]
      properties:
        answer: {type: string}
        learned: {type: array, maxItems: 10, items: {type: string, maxLength: 200}}
    next: reread

  # Other runs may have added notes while the agent worked.
  reread:
    kind: script
    command: turnout memory get notes "$SUBJECT" --json
    env: {SUBJECT: "{{ run.input.subject }}"}
    retry_safe: true
    max_visits: 100
    next: keep

  keep:
    kind: script
    input: "{{ ([input.value | default([], true), nodes.work.learned] | flatten | unique)[-50:] }}"
    command: |
      turnout memory set notes "$SUBJECT" - --revision "$REVISION"
      case $? in
        0) echo '{"outcome": "stored"}' ;;
        3) echo '{"outcome": "overtaken"}' ;;
        *) exit 1 ;;
      esac
    env: {SUBJECT: "{{ run.input.subject }}", REVISION: "{{ nodes.reread.revision }}"}
    retry_safe: true
    next: {stored: done, overtaken: reread}

  done: {kind: exit, input: "{{ nodes.work.answer }}"}
