-- The counters behind /metrics. Every process adds its own counts here, so one scrape covers them all.
CREATE TABLE totals (
    name text NOT NULL,
    subject text NOT NULL,
    outcome text NOT NULL,
    total double precision NOT NULL,
    PRIMARY KEY (name, subject, outcome)
) WITH (fillfactor = 50);
