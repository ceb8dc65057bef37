"""Published workflows, drafts, tasks and tools."""
