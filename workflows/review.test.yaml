cases:
  a draft that is sent back is revised to the notes:
    input: {brief: A release note for version 2.0}
    answers:
      write:
        - output: {text: Version 2 is out.}
        - prompt: "- Give the date."
          output: {text: Version 2 is out on 1 March.}
      review:
        - output: {outcome: changes_requested, notes: [Give the date.]}
        - output: {outcome: approved, notes: []}
    expect:
      path: [write, review, write, review, approved]
      output: {text: Version 2 is out on 1 March., approved: true, drafts: 2, notes: []}

  the third draft is kept even if it is not approved:
    input: {brief: A release note for version 2.0}
    answers:
      write: {output: {text: Version 2 is out.}, times: 3}
      review: {output: {outcome: changes_requested, notes: [Too short.]}, times: 3}
    expect:
      output: {text: Version 2 is out., approved: false, drafts: 3, notes: [Too short.]}
