# One agent writes, another reviews, and the draft goes round until it is approved.
#
#   turnout run workflows/review.yaml --input '{"brief": "A release note for version 2.0"}'
#
# The run waits until agents claim its steps. `turnout work list` shows them, and
# `turnout agent --exec COMMAND` hands each one to a command of yours.
name: review
title: Write and review
description: Write a text to a brief, and revise it until a reviewer approves, in at most three drafts.
input_schema:
  type: object
  required: [brief]
  properties:
    brief: {type: string, minLength: 1}
    material: {description: Any facts that the text should rest on.}
output_schema:
  type: object
  required: [text, approved, drafts, notes]

nodes:
  write:
    kind: agent
    label: Write a draft
    input:
      material: "{{ run.input.material | default(null) }}"
      last_draft: "{{ nodes.write.text | default(null) }}"
      notes: "{{ nodes.review.notes | default([]) }}"
    prompt: |
      Write to this brief: {{ run.input.brief }}

      If the input has `material`, claim nothing that it does not support.
      {% if input.last_draft %}
      A reviewer sent `last_draft` back. Revise it so that it answers each of these notes:
      {% for note in input.notes %}
      - {{ note }}
      {% endfor %}
      {% endif %}
    output_schema:
      type: object
      required: [text]
      properties:
        text: {type: string, minLength: 1}
    output:
      text: "{{ output.text }}"
      draft: "{{ step.visit }}"
    max_visits: 3
    on_failure: {max_visits: unapproved}
    next: review

  review:
    kind: agent
    label: Review the draft
    input:
      text: "{{ input.text }}"
      material: "{{ run.input.material | default(null) }}"
    prompt: |
      Review `text` against this brief: {{ run.input.brief }}

      Check each claim and number, against `material` if there is any. Approve the text if you would
      publish it as it stands. Otherwise request changes, with one note for each thing to change.
    context:
      fresh: true # a reviewer who has not seen the writer's reasoning
    output_schema:
      type: object
      required: [notes]
      properties:
        notes: {type: array, items: {type: string}}
    next: {approved: approved, changes_requested: write}

  approved:
    kind: exit
    input:
      text: "{{ nodes.write.text }}"
      approved: true
      drafts: "{{ nodes.write.draft }}"
      notes: "{{ nodes.review.notes }}"

  # The last draft is still worth having, with what the reviewer holds against it.
  unapproved:
    kind: exit
    input:
      text: "{{ nodes.write.text }}"
      approved: false
      drafts: "{{ nodes.write.draft }}"
      notes: "{{ nodes.review.notes }}"
