# Find the most common words in a set of files, with the Python functions in tasks.py:
#
#   turnout run workflows/word-count.yaml --import workflows/tasks.py --input '{"pattern": "**/*.md"}'
name: word-count
title: Count words
description: Count the words in each file that matches a pattern, and rank them.
input_schema:
  type: object
  required: [pattern]
  properties:
    pattern: {type: string, minLength: 1, description: "A glob, such as docs/**/*.md"}
    top: {type: integer, minimum: 1, description: How many words to list. The default is 10.}
  additionalProperties: false

nodes:
  find:
    kind: task
    name: find_files
    input: "{{ input.pattern }}"
    next: count

  count:
    kind: map
    each:
      kind: task
      name: count_words
      retry_safe: true # it only reads, so it may run again if its worker dies
    next: rank

  rank:
    kind: task
    name: rank_words
    input:
      counts: "{{ input }}"
      top: "{{ run.input.top | default(10) }}"
