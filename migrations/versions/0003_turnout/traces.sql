-- The W3C traceparent of the span that started the tree, so that a claim need not read its run for it.
ALTER TABLE work ADD COLUMN trace text;
