"""The write path: commands, and the transaction in which they commit together."""
