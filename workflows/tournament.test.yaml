cases:
  only the best try reaches the branch:
    input: {repo: /src/app, task: Speed up the parser}
    answers:
      tries/try:
        - {output: {summary: Cached the tokens.}, changes: [cache.py]}
        - {output: {summary: Parsed in one pass.}, changes: [parser.py]}
        - {fail: {message: It ran out of room., retryable: false}}
      tries.0/judge: {output: {score: 6}}
      tries.1/judge: {output: {score: 9}}
    expect:
      output: {score: 9, summary: Parsed in one pass., branch: <any>, files: [parser.py]}
