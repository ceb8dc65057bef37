"""Commands with which agents and people do work."""
