"""The processes that run users' tasks, and how the worker, which runs none, supervises them."""
