"""Commands that start, inspect and control runs."""
