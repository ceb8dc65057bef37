# Each night, look up every contact within its account's limits, and have an agent sum up.
#
#   python workflows/stand_in.py &
#   export TURNOUT_SECRET_CONTACTS_KEY=example-api-key    # where the worker runs
#   turnout run workflows/nightly-enrichment.yaml         # once, now
#   turnout schedules set nightly --workflow nightly-enrichment --cron '0 2 * * *' --timezone Europe/Berlin
name: nightly-enrichment
title: Nightly enrichment
description: Fetch each contact's profile, collect the failures, and summarise the night.
limits: {deadline: 6h}

nodes:
  contacts:
    kind: http
    url: http://127.0.0.1:4399/contacts
    headers: &credentials
      Authorization: Bearer {{ secrets.CONTACTS_KEY }}
    output: "{{ output.body }}"
    next: enrich

  enrich:
    kind: map
    concurrency: 50
    join: collect # one contact's failure does not stop the others
    each:
      kind: http
      url: http://127.0.0.1:4399/profiles/{{ input.id }}
      headers: *credentials
      priority: -1 # behind the work that someone is waiting for
      throttle:
        key: contacts-{{ input.account }}
        concurrency: 2
        rate: 10/s
      output: "{{ input | merge(output.body) }}"
    output:
      enriched: "{{ output | where(item.status == 'completed') | each(item.output) }}"
      failed: >-
        {{ output | where(item.status != 'completed')
                  | each(item.input | merge({'error': item.error.message | default('Cancelled.')})) }}
    next: summarise

  summarise:
    kind: agent
    prompt: |
      The run of {{ run.scheduled_for or run.created_at }} enriched {{ input.enriched | length }} contacts,
      and {{ input.failed | length }} failed. In a few lines, say what stands out in each account, and what
      to do about the failures.
    output_schema: {type: string, minLength: 1}
    output: "{{ input | merge({'summary': output}) }}"
