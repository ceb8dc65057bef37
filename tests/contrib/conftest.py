collect_ignore = ["site"]
