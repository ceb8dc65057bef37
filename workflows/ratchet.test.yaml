cases:
  a lower value moves the bar:
    input: &reported {metric: lint-warnings, value: 41}
    answers:
      read: {output: {value: 50, revision: 3}}
      lower: {input: 41, output: {outcome: stored}}
    expect:
      output: {best: 41, before: 50}

  a value is compared again if another run has moved the bar first:
    input: *reported
    answers:
      read: [{output: {value: 50, revision: 3}}, {output: {value: 40, revision: 4}}]
      lower: {output: {outcome: overtaken}}
    expect:
      path: [read, compare, lower, read, compare, worse]
      error: {code: exit, message: from 40 up to 41}
