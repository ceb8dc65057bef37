"""What happens between steps: a branch is made, forks are merged, and the branch follows."""

from msgspec.structs import replace

from turnout import wire
from turnout.settings import Settings
from turnout.workspace.branches import Branch
from turnout.workspace.changes import Delivery, describe, diffs
from turnout.workspace.copies import Copy
from turnout.workspace.git import explaining_disk_errors
from turnout.workspace.merges import is_same_merge, merge
from turnout.workspace.remotes import Remote, check_branch


async def settle(settlement: wire.Settlement, settings: Settings | None = None) -> Delivery:
    """Any number of attempts, in any order, have the effect of one. Only a merge has diffs."""
    settings = settings or Settings.from_environment()
    remote = Remote(settlement.repo, settings.workdir)
    with explaining_disk_errors():
        base = await _open(remote, settlement, settings) if settlement.opens else settlement.base
        commits = settlement.commits or [base]
        copy = await Copy.of(remote, settings.data_dir, base)
        await copy.fetch(remote, base, *commits)
        commit = await merge(copy, remote, commits)
        merged = commit not in commits
        if merged and (earlier := await _earlier_merge(copy, remote, settlement, commit)):
            commit = earlier
        elif merged:
            await copy.publish(remote, commit)
        changes = await describe(copy.git, base, commit, await copy.git("rev-parse", f"{commit}^{{tree}}"))
        if settlement.moves and commit != base:
            branch = await Branch.look_up(remote, settlement.branch, settlement.owner)
            await branch.advance(copy, commit)
    if settlement.opens and remote.path:
        changes = replace(changes, repo=remote.address)
    return Delivery(changes, await diffs(copy.git, base, commits[0], commit) if merged else {})


async def _earlier_merge(copy: Copy, remote: Remote, settlement: wire.Settlement, commit: str) -> str | None:
    """The same merge under another signature or name, if an earlier attempt has moved the branch to one."""
    ref = f"refs/heads/{settlement.branch}"
    if not settlement.moves or (tip := (await remote.refs(ref)).get(ref)) is None:
        return None
    await copy.fetch(remote, tip)
    return tip if await is_same_merge(copy, tip, commit) else None


async def _open(remote: Remote, settlement: wire.Settlement, settings: Settings) -> str:
    await check_branch(settlement.branch)
    branch = await Branch.look_up(remote, settlement.branch, settlement.owner)
    if branch.deed and (base := await branch.own_base(await Copy.of(remote, settings.data_dir, branch.deed))):
        return base
    base = await remote.resolve(settlement.base)
    copy = await Copy.of(remote, settings.data_dir, base)
    await copy.fetch(remote, base)
    await branch.create(copy, base)
    return base
