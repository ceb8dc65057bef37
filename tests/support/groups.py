"""Watching the process groups of scripts from outside."""

import subprocess

# Writes its group's id to the file `group`, then waits, with a child that ignores polite signals.
STUBBORN = "(trap '' TERM HUP INT; echo $$ > group.new; mv group.new group; sleep 300) & sleep 300"


def group_in(folder):
    """The id that STUBBORN wrote in this folder, or None while it has not."""
    file = folder / "group"
    return int(file.read_text()) if file.exists() else None


def is_alive(group):
    """Zombies do not count: in a container there may be nothing to collect them."""
    listing = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True, check=True)
    rows = map(str.split, listing.stdout.splitlines())
    return any(int(pgid) == group and not state.startswith("Z") for pgid, state in rows)
