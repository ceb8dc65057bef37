"""Reading the Dockerfile, so that tests can repeat its steps where no Docker engine runs."""

import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def instructions(keyword):
    """The arguments of each such instruction, in order."""
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"{keyword} ")]


def copied_paths():
    """What the image's build takes from the checkout."""
    return [path for copy in instructions("COPY") if not copy[0].startswith("--from") for path in copy[:-1]]
