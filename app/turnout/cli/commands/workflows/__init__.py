"""Commands that check, test and publish workflows."""
