-- Where readiness checks try a write. Each takes its row back, and vacuum gives the pages back.
CREATE TABLE write_probes (filler text NOT NULL) WITH (fillfactor = 10);
