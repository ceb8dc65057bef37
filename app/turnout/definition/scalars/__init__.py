"""Parsers for durations, times, rates and HTTP statuses."""
