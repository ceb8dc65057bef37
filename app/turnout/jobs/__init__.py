"""A task as its callers see it: its signature and contracts, `.enqueue()`, and the `Job` that gives."""
