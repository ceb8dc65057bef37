"""The HTTP routes, grouped by resource."""
