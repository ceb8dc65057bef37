cases:
  notes that another run adds meanwhile are kept:
    input: {subject: billing, task: "Why was May charged twice?"}
    answers:
      recall: {output: [Invoices go out on the 1st.]}
      work:
        input: {task: <any>, notes: [Invoices go out on the 1st.]}
        output: {answer: A retry had no key., learned: [Retries need keys.]}
      reread:
        - output: {value: [Invoices go out on the 1st.], revision: 1}
        - output: {value: [Invoices go out on the 1st., Refunds take a week.], revision: 2}
      keep:
        - output: {outcome: overtaken}
        - input: [Invoices go out on the 1st., Refunds take a week., Retries need keys.]
          output: {outcome: stored}
    expect:
      path: [recall, work, reread, keep, reread, keep, done]
      output: A retry had no key.
