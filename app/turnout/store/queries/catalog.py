"""Declares the queries in catalog.sql."""
