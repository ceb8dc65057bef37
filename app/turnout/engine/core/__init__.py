"""Runs, steps and history, and the protocols that node kinds and policies implement."""
