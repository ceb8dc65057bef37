cases:
  a finding is flagged:
    answers:
      list: {input: ., output: {folder: /src, complete: true, batches: [{folder: /src, files: [app.py]}]}}
      inspect: {output: [{path: app.py, lines: 9, todos: 0, findings: [{line: 4, problem: breakpoint}]}]}
      total: {output: {measures: {files: 1}, problems: 1, findings: ["app.py:4: breakpoint"]}}
    expect:
      path: [list, any-files, inspect, total, any-problems, flagged]
      output: {verdict: 1 to fix, findings: ["app.py:4: breakpoint"], source: {files: 1}}

  an empty folder is not inspected:
    input: {folder: /empty}
    answers:
      list: {input: /empty, output: {folder: /empty, complete: true, batches: []}}
    expect:
      output: {verdict: No source files found, source: {folder: /empty, files: 0}}
