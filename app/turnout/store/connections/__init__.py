"""Connections to Postgres: pools, sessions and notifications."""
