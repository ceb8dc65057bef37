"""Run a `cell` node. Each claim is one advance: the code runs until it lacks a result."""
