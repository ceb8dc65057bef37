"""Other systems' workflow files, turned into Turnout's: data in, YAML text out."""
