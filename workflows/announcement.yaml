# Agents work on an announcement side by side. A checker can send the text back, and then three
# readers vote on it.
#
#   turnout run workflows/announcement.yaml --input '{"subject": "Version 2.0 is out"}'
name: announcement
title: Announcement
description: Gather facts, write, check and title an announcement, and put it to a vote.
input_schema:
  type: object
  required: [subject]
  properties:
    subject: {type: string, minLength: 1}

nodes:
  prepare:
    kind: parallel
    branches:
      facts:
        kind: agent
        prompt: List what readers must know about "{{ input.subject }}".
        output_schema: {type: array, items: {type: string}}
      text:
        kind: agent
        needs: [facts]
        prompt: |
          Announce "{{ parent.subject }}" in one paragraph, from `facts` alone.
          {% if input.feedback is defined %}The last text was sent back: {{ input.feedback.notes }}{% endif %}
        output_schema: {type: string}
      check:
        kind: agent
        needs: [facts, text]
        prompt: Is each claim in `text` among the `facts`? If not, say what to change in `notes`.
        output_schema:
          type: object
          required: [accurate, notes]
          properties: {accurate: {type: boolean}, notes: {type: string}}
        sends_back: {to: text, when: "{{ not output.accurate }}", max: 2} # redoes the headline too
      headline:
        kind: agent
        needs: [text]
        optional: true # null if it fails
        prompt: Write a headline for `text`.
        output_schema: {type: string}
    output: {headline: "{{ output.headline }}", text: "{{ output.text }}"}
    next: vote

  vote:
    kind: map
    items: [a newcomer, a long-time user, a sceptic]
    each:
      kind: agent
      prompt: "Read this as {{ input }}. Is it clear?\n\n{{ parent.text }}"
      outcomes: [clear, unclear]
    join: {quorum: 2, when: "{{ output.outcome == 'clear' }}"}
    # With `distinct_workers: true`, each vote would have to come from another agent.
    next: {met: ready, not_met: unclear}

  ready:
    kind: exit
    input: "{{ nodes.prepare }}"

  unclear:
    kind: exit
    fail: Fewer than two of the three readers found the announcement clear.
