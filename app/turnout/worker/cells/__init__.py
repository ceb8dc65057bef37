"""Run a `cell` node. Each claim is one advance: the code runs until it needs a result that it does not have."""
