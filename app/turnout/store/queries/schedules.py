"""Declares the queries in schedules.sql."""
