"""The tools that a worker offers to cells: tasks that are marked so, skills, and those of MCP servers."""
