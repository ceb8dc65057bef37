"""Postgres: named SQL, transactions, group commit, notifications and the embedded server."""
