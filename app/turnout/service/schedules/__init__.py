"""Schedules, and the loop that starts their runs."""
