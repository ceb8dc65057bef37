"""Steps that run child runs: starting, joining, stopping and reopening them."""
