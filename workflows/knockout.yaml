# Agents compare candidates in pairs, round after round, until one is left. A cell does it, since the
# rounds are known only at run time:
#
#   turnout run knockout --input '{"goal": "A name for a ferry", "candidates": ["Tern", "Ebb", "Pilot"]}'
name: knockout
title: Pick a winner
description: Have agents compare candidates in pairs until one is left, which a person then confirms.
input_schema:
  type: object
  required: [goal, candidates]
  properties:
    goal: {type: string, description: What the candidates are for.}
    candidates: {type: array, items: {type: string}, minItems: 1, maxItems: 256}
  additionalProperties: false

nodes:
  rounds:
    kind: cell
    tools: [agent, ask]
    code: |
      async def better(pair):
          if len(pair) == 1:
              return pair[0]
          verdict = await agent(
              f"Which of the two suits this better: {input['goal']}",
              {"first": pair[0], "second": pair[1]},
              output_schema={"enum": ["first", "second"]},
          )
          return pair[0] if verdict == "first" else pair[1]

      left, rounds = input["candidates"], 0
      while len(left) > 1:
          left = await gather(*[better(left[at : at + 2]) for at in range(0, len(left), 2)])
          rounds += 1
          print(f"After round {rounds}: {left}")

      answer = await ask("Accept the winner?", left[0], outcomes=["accept", "reject"])
      return {"winner": left[0], "rounds": rounds, "accepted": answer["outcome"] == "accept"}
