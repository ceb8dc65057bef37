cases:
  the story goes from the checker to the editor:
    input: &story {story: The harbour is silting up}
    answers:
      desk/reporter:
        - output: &draft
            result: The harbour is a metre shallower.
            posts: [{room: desk, text: Please check this., mentions: [checker]}]
        - output:
            result: The harbour is a metre shallower, says the port.
            posts: [{room: office, text: It has been checked., mentions: [editor]}]
      desk/checker: &doubt {output: {posts: [{text: Name the source., mentions: [reporter]}]}}
      desk/editor: {output: {}}
    expect:
      path: [desk, done]
      output: The harbour is a metre shallower, says the port.

  a team that keeps talking is stopped:
    input: *story
    answers:
      desk/reporter: {output: *draft, times: any}
      desk/checker: {<<: *doubt, times: any}
    expect:
      error: {node: unfinished, message: after 12 turns}
