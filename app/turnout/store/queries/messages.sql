-- Reading messages, and finding the steps that take them.

-- name: message_view
SELECT m.run_id::text, m.step, m.at, h.value, h.detail

-- name: list_messages
{page_of} SELECT *, octet_length(value) AS bytes FROM (
    {message_view} FROM messages m JOIN history h USING (run_id, seq)
    WHERE m.run_id = %(run)s AND m.step = %(step)s AND m.number > %(after)s
        AND (m.room = ANY (%(rooms)s::text[]) OR %(rooms)s::text[] IS NULL)
    ORDER BY m.number LIMIT %(limit)s
) one {page_end}

-- name: inbox
{page_of} SELECT *, octet_length(value) AS bytes FROM (
    {message_view} FROM (
        SELECT n.* FROM mentions n
        WHERE member = %(member)s
            AND (SELECT true FROM runs r WHERE id = n.run_id AND {in_kept_tree} AND {is_readable} LIMIT 1)
            AND ((at, run_id, step, number) < (%(at)s::timestamptz, %(run)s::uuid, %(step)s::integer, %(number)s::integer)
                OR %(run)s::uuid IS NULL)
        ORDER BY at DESC, run_id DESC, step DESC, number DESC LIMIT %(limit)s
    ) n JOIN messages m USING (run_id, step, number) JOIN history h ON h.run_id = m.run_id AND h.seq = m.seq
    ORDER BY n.at DESC, n.run_id DESC, n.step DESC, n.number DESC
) one {page_end}

-- name: open_agent_steps
SELECT w.run_id::text, w.step FROM work w
WHERE root_id = %(root)s AND lane IN (SELECT id FROM lanes WHERE kind = 'agent') AND state <> 'stopping' AND {under_run}
LIMIT %(limit)s
