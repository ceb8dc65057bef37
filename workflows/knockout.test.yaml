# A case gives a cell's result, and does not run its code.
cases:
  the cell is given the candidates, and its result is the run's:
    input: &asked {goal: A name for a ferry, candidates: [Tern, Ebb, Pilot]}
    answers:
      rounds: {input: *asked, output: &won {winner: Tern, rounds: 2, accepted: true}}
    expect:
      output: *won
