"""Declares the queries in changes.sql."""
