# Two agents work on a story at their desk, and call on a person when they need a decision.
#
#   turnout run workflows/newsroom.yaml --input '{"story": "The harbour is silting up"}'
#
# Agents claim their turns like any other work. The editor's turns appear in the web UI's inbox.
name: newsroom
title: Newsroom
description: A reporter and a checker talk a story through, and an editor signs it off.
input_schema:
  type: object
  required: [story]
  properties:
    story: {type: string, minLength: 1}

nodes:
  desk:
    kind: team
    max_turns: 12
    members:
      reporter:
        role: Reporter
        starts: true
        brief: >-
          Write 150 words on "{{ input.story }}" as your result. Post each draft at the desk for the checker.
          Once the checker is content, post it in the office for the editor.
        result_schema: {type: string}
      checker:
        role: Fact checker
        brief: Tell the reporter which claims lack support, or that none do.
      editor:
        kind: human
        role: Editor
        brief: Mention the reporter to ask for changes. Post nothing to let the story run.
    rooms:
      desk: [reporter, checker]
      office: [reporter, editor]
    next: {quiet: done, turn_limit: unfinished}

  done: {kind: exit, input: "{{ input.results.reporter }}"}
  unfinished: {kind: exit, fail: "The team was still talking after {{ input.turns }} turns."}
