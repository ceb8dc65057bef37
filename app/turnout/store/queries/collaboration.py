"""Declares the queries in collaboration.sql."""
