"""Health, metrics, traces and usage."""
