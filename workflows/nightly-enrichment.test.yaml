cases:
  a busy service is asked again, and a missing profile is reported:
    answers:
      contacts: {output: {body: [{id: 1, account: north}, {id: 2, account: south}]}}
      enrich.0:
        - output: {status: 503}
        - output: {body: {employees: 10}}
      enrich.1: {output: {status: 404}}
      summarise: {prompt: enriched 1 contacts, output: One profile is missing.}
    expect:
      output:
        enriched: [{id: 1, account: north, employees: 10}]
        failed: [{id: 2, account: south, error: <any>}]
        summary: One profile is missing.

  the night's work ends after six hours:
    answers:
      contacts: {output: {body: []}}
      summarise: never
    expect: {error: deadline, elapsed: 6h}
