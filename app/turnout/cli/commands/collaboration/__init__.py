"""Commands for what steps share: messages, artifacts, memory and projects."""
