"""Starting small workflows of agent nodes, and reading what their steps left."""

import subprocess


async def start(api, nodes, input=None, **fields):
    """The nodes run in order."""
    names = [*nodes, None]
    chained = {
        name: {"kind": "agent", "prompt": f"Do {name}.", "retry": {"delay": 0}, **node}
        | ({"next": following} if following and "next" not in node else {})
        for (name, node), following in zip(nodes.items(), names[1:], strict=True)
    }
    await api.publish({"name": "flow", **fields, "nodes": chained})
    return await api.start("flow", input)


async def steps_of(api, run):
    return {step.node: step async for step in api.steps(run.id)}


async def log_of(api, step):
    return "".join([piece.text async for piece in api.log(step.id)])


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=owner", "-c", "user.email=owner@example.com", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def new_repo(folder):
    folder.mkdir()
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    return folder
