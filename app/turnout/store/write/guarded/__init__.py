"""Batches that skip locking and loading, and so take one statement.

Each decides on what its process last saw, and its statement writes only if that still holds. A command that
it cannot answer, having written nothing of it, goes to a batch that locks.
"""
