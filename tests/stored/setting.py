"""What the making of a stored release and its test share: the processes, the repository and the answers."""

import subprocess
from pathlib import Path

HERE = Path(__file__).parent
# git is told where this really is, so that no stored row names a folder.
REPO = "file:///shop.git"
ODD = {"z": "é\u0000😀", "a": 2**80}


def git(*arguments):
    return subprocess.run(
        ["git", *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout.strip()


def start_worker(cluster):
    configuration = cluster.folder / "gitconfig"
    configuration.write_text(f'[url "file://{cluster.folder}/shop.git"]\n\tinsteadOf = {REPO}\n')
    cluster.env["GIT_CONFIG_GLOBAL"] = str(configuration)
    return cluster.worker("--import", HERE / "tools.py")


def reply(work):
    """What an agent says: its input, or in a team, a word for the next member until there have been three."""
    if "woken_by" not in (work.input if isinstance(work.input, dict) else {}):
        return work.input
    heard = len(work.input["rooms"]["main"]["tail"])
    other = {"first": "second", "second": "first"}[work.input["member"]]
    return {"result": heard, "posts": [{"text": f"word {heard}", "mentions": [other]}] * (heard < 3)}
