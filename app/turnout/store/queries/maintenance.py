"""Declares the queries in maintenance.sql."""
