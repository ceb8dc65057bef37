"""Declares the queries in history.sql."""
