"""The operations, each written once for HTTP, MCP and the worker."""
