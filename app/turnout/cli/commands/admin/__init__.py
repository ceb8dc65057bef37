"""Commands that start and operate an installation."""
