"""The subcommands of `turnout`, grouped by what they act on."""
