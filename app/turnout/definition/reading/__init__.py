"""Parsing and editing the YAML or JSON text of a workflow file."""
