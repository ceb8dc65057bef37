"""Declares the queries in artifacts.sql."""
