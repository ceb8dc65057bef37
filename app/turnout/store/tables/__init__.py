"""Reading and writing particular tables."""
