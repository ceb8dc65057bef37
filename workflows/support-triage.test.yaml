cases:
  two people approve a refund, and the customer confirms:
    input: &ticket {order: A-17, text: I was charged 40 twice.}
    answers:
      classify: &owed {output: {outcome: refund, amount: 40, reply: We will refund you.}}
      approve:
        - {output: {outcome: approve}, after: 10m}
        - {output: {outcome: approve}, after: 20m}
      refund: {output: {body: {id: R-1}}}
      confirm: {output: {satisfied: true}, after: 1h}
    expect:
      path: [classify, approve, refund, confirm, confirmed]
      output: {status: confirmed, refund: {id: R-1}, customer: {satisfied: true}}
      elapsed: 90m

  an overdue refund goes to a lead, and silence from the customer is noted:
    input: *ticket
    answers:
      classify: *owed
      approve: [{output: {outcome: approve}}, never]
      escalate: {output: {outcome: approve}, by: lead}
      refund: {output: {body: {id: R-1}}}
      confirm: never
    expect:
      path: [classify, approve, escalate, refund, confirm, unconfirmed]
      elapsed: 76h

  a question is answered at once:
    input: {order: A-17, text: "When will it ship?"}
    answers:
      classify: {output: {outcome: question, reply: On Monday.}}
    expect:
      output: {status: answered, reply: On Monday.}
