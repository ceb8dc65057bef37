-- Lanes that come into being while a run goes on.

-- name: try_lock_catalog
SELECT pg_try_advisory_xact_lock(hashtextextended('turnout.catalog', 0))
