-- A page that is bounded in bytes is {page_of} a query whose last column is `bytes` {page_end}.
-- Postgres knows the size of a large value without reading it, so it reads only those that it gives.

-- name: page_of
WITH kept AS (SELECT * FROM (
    SELECT *, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) AS so_far, row_number() OVER () AS place, count(*) OVER () FROM (

-- name: page_end
-- A page that is empty, or larger than `room`, is one row of NULLs. The last column is always the page's size.
) listed) counted WHERE so_far - bytes < %(page_bytes)s)
SELECT kept.*, whole.bytes FROM (SELECT coalesce(sum(bytes), 0) AS bytes FROM kept) whole
LEFT JOIN kept ON whole.bytes <= %(room)s::bigint OR %(room)s::bigint IS NULL
ORDER BY place
