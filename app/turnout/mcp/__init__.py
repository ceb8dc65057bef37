"""The MCP tools, served over HTTP by `endpoint` and over stdio by `bridge`."""
