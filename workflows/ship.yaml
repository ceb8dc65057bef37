# An agent makes a change, the tests run, two fresh reviewers judge it, and a person approves that very commit.
# Whoever finds a fault sends it back to the author. The result is a branch of your repository.
#
#   turnout run workflows/ship.yaml \
#     --input '{"repo": "/path/to/repo", "task": "Add a --quiet option", "test": "make test"}'
#   turnout agent --provider claude --concurrency 2
#
# `test` runs unsandboxed, as the worker's account, on code that the agent may have changed. Its checkout has only
# committed files, so let it install what it needs, as in "npm ci && npm test".
name: ship
title: Ship a change
description: Implement, test and review a change to a git repository, and have a person approve it.
input_schema:
  type: object
  required: [repo, task, test]
  properties:
    repo: {type: string, minLength: 1, description: A git repository's full path or its URL.}
    base: {type: string, minLength: 1, description: The branch or commit to start from.}
    task: {type: string, minLength: 1}
    test: {type: string, minLength: 1, description: The Bash command that runs the repository's tests.}
workspace: {repo: "{{ input.repo }}", base: "{{ input.base | default('HEAD') }}"}
limits: {cost_usd: 20}

nodes:
  implement:
    kind: agent
    label: Implement
    workspace: write
    write_scope: ["!.github"] # anything but what runs with the project's credentials
    context: {conversation: author}
    input: {findings: "{{ input.findings | default([]) }}"}
    prompt: |
      Make this change to the repository in your working folder, with tests: {{ run.input.task }}

      Once you have answered, `{{ run.input.test }}` is run for you.
      If the input has `findings`, your change has been sent back. Deal with each of them.
    output_schema:
      type: object
      required: [summary]
      properties:
        summary: {type: string, minLength: 1}
    max_visits: 6
    progress: {value: "{{ workspace.tree }}", patience: 2}
    next: test

  test:
    kind: script
    label: Run the tests
    workspace: read
    command: bash -c "$TEST"
    env: {TEST: "{{ run.input.test }}"}
    capture: status
    retry_safe: true
    output:
      findings: # 127 is Bash's "command not found", which the author cannot mend.
        - >-
          {{ fail('The input `test` cannot be run: ' ~ output.stderr[-500:]) if output.exit_code == 127
          else 'The tests ended with: ' ~ (output.stdout ~ output.stderr)[-4000:] }}
    next: {pass: review, fail: implement}

  review:
    kind: map
    label: Review
    input: {task: "{{ run.input.task }}", files: "{{ workspace.files }}"}
    items: [whether it is correct and its tests would catch a mistake, what it could break for callers and stored data]
    each:
      kind: agent
      workspace: read
      context: {fresh: true}
      input: {task: "{{ parent.task }}", question: "{{ input }}"}
      prompt: |
        Your working folder has a change that is meant to do the input's `task`.
        `git diff {{ workspace.base }}` shows it. Judge only {{ input.question }}.
        Approve it, or request changes, with one finding for each fault, and where it is.
      cache: 1d # A verdict stands for as long as the commit does.
      outcomes: [approved, changes_requested]
      output_schema:
        type: object
        required: [findings]
        properties:
          findings: {type: array, items: {type: string}}
    join: {quorum: 2, when: "{{ output.outcome == 'approved' }}"}
    output: {findings: "{{ output.results | each(item.output.findings | default([])) | flatten }}"}
    next: {met: approve, not_met: implement}

  approve:
    kind: human
    label: Approve
    input: {task: "{{ run.input.task }}", summary: "{{ nodes.implement.summary }}", remarks: "{{ nodes.review.findings }}"}
    prompt: >-
      `{{ run.input.test }}` passes and both reviewers approve {{ workspace.commit[:12] }} on {{ workspace.branch }}
      (+{{ workspace.added }} -{{ workspace.deleted }}). Ship it?
    output_schema:
      type: object
      properties:
        note: {type: string, description: What to change or why not.}
    output: {findings: ["{{ output.note | default('A person asked for changes.') }}"]}
    next: {approved: shipped, changes_requested: implement, rejected: rejected}

  # To merge or to open a pull request, make this a script. `requires` holds it to what was approved.
  shipped:
    kind: exit
    requires: [test, review, approve]
    input:
      summary: "{{ nodes.implement.summary }}"
      branch: "{{ workspace.branch }}"
      commit: "{{ workspace.commit }}"

  rejected: {kind: exit, fail: "The change was rejected. It is still on {{ workspace.branch }}."}
