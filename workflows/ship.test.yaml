cases:
  a change that fails its tests is mended, reviewed and approved:
    input: &asked {repo: /src/app, task: Add a --quiet option, test: make test}
    answers:
      implement:
        - {output: {summary: Added it.}, changes: [cli.py]}
        - {output: {summary: Mended it.}, changes: {cli.py: {added: 12, deleted: 2}}}
      test:
        - output: {outcome: fail, stderr: FAILED test_quiet}
        - output: {outcome: pass}
      review: {output: {outcome: approved, findings: []}, times: 2}
      approve: {prompt: (+12 -2), output: {outcome: approved}}
    expect:
      path: [implement, test, implement, test, review, approve, shipped]
      output: {summary: Mended it., ...: }

  a mistyped test command is not sent back to the author:
    input: *asked
    answers:
      implement: {output: {summary: Added it.}, changes: [cli.py]}
      test: {output: {outcome: fail, exit_code: 127, stderr: "make: command not found"}}
    expect: {path: [implement, test], error: expression}

  an author may not touch the project's automation:
    input: *asked
    answers:
      implement: {output: {summary: Skipped the tests.}, changes: [.github/workflows/ci.yml]}
    expect: {error: write_scope}

  an author who changes nothing is stopped:
    input: *asked
    answers:
      implement: {output: {summary: It works for me.}, times: 2}
      test: {output: {outcome: fail}, times: 2}
    expect: {error: no_progress}

  nobody reviews once the budget is spent:
    input: *asked
    answers:
      implement: {output: {summary: Rewrote everything.}, changes: [cli.py], usage: {cost_usd: 21}}
      test: {output: {outcome: pass}}
    expect: {error: limit_exceeded}
