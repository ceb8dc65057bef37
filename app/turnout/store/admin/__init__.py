"""Migrating, backing up and restoring the database."""
