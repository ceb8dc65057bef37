"""Declares the queries in claims.sql."""
