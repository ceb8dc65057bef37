cases:
  the checker sends the text back, and two readers carry the vote:
    input: {subject: Version 2.0 is out}
    answers:
      prepare/facts: {output: [It is faster.]}
      prepare/text:
        - output: It is ten times faster.
        - {output: It is faster., prompt: "sent back: No figure is known."}
      prepare/check:
        - output: {accurate: false, notes: No figure is known.}
        - output: {accurate: true, notes: ""}
      prepare/headline: [{output: Ten times faster}, {output: Faster}]
      vote: {output: {outcome: clear}, times: 2}
      vote.2: {output: {outcome: unclear}}
    expect:
      path: [prepare, vote, ready]
      visits: {prepare/facts: 1, prepare/text: 2}
      output: {headline: Faster, text: It is faster.}

  an unclear text is not released:
    input: {subject: Version 2.0 is out}
    answers:
      prepare/facts: {output: [It is faster.]}
      prepare/text: {output: Latency has been rightsized.}
      prepare/check: {output: {accurate: true, notes: ""}}
      prepare/headline: {output: Rightsized}
      vote: {output: {outcome: unclear}, times: any}
    expect:
      error: {code: exit, node: unclear}
