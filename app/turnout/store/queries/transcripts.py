"""Declares the queries in transcripts.sql."""
