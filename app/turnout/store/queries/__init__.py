"""The named SQL queries."""
