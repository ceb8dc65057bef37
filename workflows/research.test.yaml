cases:
  a question that fails is named, and the memo is still written:
    input: {topic: Why harbours silt up}
    answers:
      plan: {output: {questions: [Where does silt come from, What does dredging cost]}}
      investigate.0: {output: {answer: From rivers., sources: [A port's survey]}}
      investigate.1: {fail: No source has a figure., times: 3}
      memo/write: {output: {text: Rivers bring the silt.}}
      memo/review: {output: {outcome: approved, notes: []}}
    expect:
      path: [plan, investigate, gather, any-findings, memo]
      output:
        memo: Rivers bring the silt.
        approved: true
        findings: [{question: Where does silt come from, answer: From rivers., sources: [A port's survey]}]
        unanswered: [What does dredging cost]
      elapsed: {min: 30s, max: 33s} # the two pauses between attempts, with their jitter

  with no findings there is no memo:
    input: {topic: Why harbours silt up}
    answers:
      plan: {output: {questions: [Where does silt come from]}}
      investigate: {fail: {message: The search is down., retryable: false}}
    expect:
      error: {code: exit, node: nothing-found}
