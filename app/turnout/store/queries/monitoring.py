"""Declares the queries in monitoring.sql."""
