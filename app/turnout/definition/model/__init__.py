"""The pydantic models of a workflow file, and what can be derived from them."""
