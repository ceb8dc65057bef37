"""What a workflow is: its models, how it is read and checked, its expressions and its contracts."""
