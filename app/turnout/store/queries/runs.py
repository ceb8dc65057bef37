"""Declares the queries in runs.sql."""
