cases:
  a reviewer whose evidence has not changed is not asked again:
    input: &asked {topic: Harbour silt, terms: [dredging], words: 80}
    answers:
      generate: {output: {title: Silt in harbours, text: Dredging is iterated.}}
      evaluate: {output: {outcome: pass, findings: []}, times: 2}
      panel/title: {output: {outcome: approved, finding: None.}}
      panel/text:
        - output: {outcome: changes_requested, finding: Use plain words.}
        - output: {outcome: approved, finding: None.}
      repair: {output: {title: Silt in harbours, text: Dredging never ends.}}
    expect:
      visits: {panel/title: 2}
      output: {converged: true, draft: {title: Silt in harbours, text: Dredging never ends.}}

  repairs that go back and forth are stopped:
    input: *asked
    answers:
      generate: &first {output: {title: Silt, text: Harbours fill.}}
      evaluate: {output: {outcome: fail, findings: [It lacks the term dredging.]}, times: 4}
      repair:
        - &second {output: {title: Silt, text: Harbours fill up.}}
        - *first
        - *second
    expect:
      output: {converged: false, findings: [It lacks the term dredging.], draft: <any>}
