# An agent sorts a ticket. A refund needs two people within four hours, or else a lead.
# Billing is called with a secret, and the customer has three days to confirm.
#
#   python workflows/stand_in.py &
#   export TURNOUT_SECRET_BILLING_KEY=example-api-key    # where the worker runs
#   turnout run workflows/support-triage.yaml --input '{"order": "A-17", "text": "I was charged 40 twice."}'
#
# The run says how to attach an agent, answer and signal as it comes to each. An approval counts once
# for each token's owner, so make a second person with `turnout tokens create reviewer-1 --role approver`,
# and answer with that token in TURNOUT_TOKEN.
name: support-triage
title: Support triage
description: Answer a ticket, or refund the order once people have approved it.
input_schema:
  type: object
  required: [order, text]
  properties:
    order: {type: string, minLength: 1}
    text: {type: string, minLength: 1}

nodes:
  classify:
    kind: agent
    prompt: |
      Read the customer's `text`. If they are owed money, choose "refund" and give the `amount`.
      Otherwise choose "question". Either way, write a short `reply`.
    output_schema:
      type: object
      required: [reply]
      properties:
        reply: {type: string}
        amount: {type: number, exclusiveMinimum: 0}
      if: {properties: {outcome: {const: refund}}}
      then: {required: [amount]}
    next: {refund: approve, question: answered}

  approve:
    kind: human
    label: Approve the refund
    queue: support
    prompt: |
      Refund {{ input.amount }} on order {{ run.input.order }}? The customer wrote:
      {{ run.input.text }}
    output_schema: &form
      type: object
      properties:
        note: {type: string, description: "Your reason, for the record."}
    approvals: 2 # of the first outcome; one "reject" is enough
    next: {approve: refund, reject: declined}
    deadline: 4h
    on_failure: {deadline: escalate}

  escalate:
    kind: human
    label: Decide an overdue refund
    queue: support-leads
    input: "{{ nodes.classify }}"
    prompt: |
      A refund of {{ input.amount }} on order {{ run.input.order }} was not approved in time. The customer wrote:
      {{ run.input.text }}
    output_schema: *form
    next: {approve: refund, reject: declined}

  refund:
    kind: http
    method: POST
    url: http://127.0.0.1:4399/refunds
    headers:
      Authorization: Bearer {{ secrets.BILLING_KEY }}
    body:
      order: "{{ run.input.order }}"
      amount: "{{ nodes.classify.amount }}"
      approved_by: "{{ input.answers | each(item.by) }}"
    retry_safe: true # every attempt sends the same Idempotency-Key, which billing must honour
    output: "{{ output.body }}"
    next: confirm

  confirm:
    kind: wait
    signal: customer-replied
    deadline: 3d
    on_failure: {deadline: unconfirmed}
    next: confirmed

  confirmed:
    kind: exit
    input: {status: confirmed, refund: "{{ nodes.refund }}", customer: "{{ input }}"}

  unconfirmed:
    kind: exit
    input: {status: unconfirmed, refund: "{{ nodes.refund }}"}

  declined:
    kind: exit
    input: {status: declined, answers: "{{ input.answers }}"}

  answered:
    kind: exit
    input: {status: answered, reply: "{{ input.reply }}"}
