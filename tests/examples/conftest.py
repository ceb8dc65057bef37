collect_ignore = ["gallery", "shop"]
