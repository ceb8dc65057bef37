cases:
  each file is counted, and the top ten are asked for:
    input: {pattern: "*.md"}
    answers:
      find: {input: "*.md", output: [a.md, b.md]}
      count:
        - {input: a.md, output: {silt: 2}}
        - {input: b.md, output: {silt: 1, tide: 1}}
      rank:
        input: {counts: [{silt: 2}, {silt: 1, tide: 1}], top: 10}
        output: {silt: 3, tide: 1}
    expect:
      path: [find, count, rank]
      output: {silt: 3, tide: 1}
