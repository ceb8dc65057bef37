cases:
  findings go back to the author, and the reviewer sees all the files:
    input: {repo: /src/app, task: Add a --quiet option}
    answers:
      implement:
        - {output: {summary: Added it.}, changes: [cli.py]}
        - {input: {findings: [It has no test.]}, output: {summary: Added it with a test.}, changes: [test_cli.py]}
      review:
        - output: {outcome: changes_requested, findings: [It has no test.]}
        - input: {task: <any>, files: [cli.py, test_cli.py]}
          output: {outcome: approved, findings: []}
    expect:
      path: [implement, review, implement, review, done]
      output: {summary: Added it with a test., branch: <any>, commit: <any>}
