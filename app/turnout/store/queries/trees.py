"""Declares the queries in trees.sql."""
