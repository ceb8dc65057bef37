"""Running `script` nodes, in the worker's folder or in a checkout."""
