-- Parses stored JSON text. Postgres refuses \u0000 and lone surrogates, so these and escaped pairs become spaces.
CREATE FUNCTION stored_json(text) RETURNS json LANGUAGE sql IMMUTABLE PARALLEL SAFE
AS $$ SELECT regexp_replace($1, '\\u(0000|d[89a-f][0-9a-f]{2})', '\\u0020', 'gi')::json $$;

-- On the start of an agent's step: the conversation that it belongs to.
ALTER TABLE history ADD COLUMN conversation text;
UPDATE history SET conversation = stored_json(brief) ->> 'conversation'
WHERE CASE WHEN type = 'step.started' THEN stored_json(brief) ->> 'conversation' IS NOT NULL END;
DROP INDEX history_by_conversation;
CREATE INDEX history_by_conversation ON history (root_id, conversation, seq) WHERE conversation IS NOT NULL;
