"""A repository's own git configuration holds in its workspaces, or the step is refused."""

import shutil

import pytest

from tests.workspace.repositories import Machine, Repo, sh
from turnout.workspace import WorkspaceError

ROT13 = "tr a-z n-za-m"


def commit_attributes(repo, text):
    repo.base = repo.run(
        f"echo '{text}' > .gitattributes; git add .; git commit -qm More; git rev-parse HEAD"
    )


@pytest.mark.parametrize("own_commit", ["", "; git add .; git commit -qm Mine"])
async def test_a_filter_applies_both_ways_and_finds_its_key_in_the_git_folder(tmp_path, own_commit):
    repo = Repo(tmp_path / "it's 100%f mine")
    for side in ("clean", "smudge"):
        repo.run(f"""git config filter.box.{side} 'tr a-z "$(cat "$(git rev-parse --git-dir)/key")"'""")
    repo.run("echo n-za-m > .git/key; echo old > old.key")
    commit_attributes(repo, "*.key filter=box")
    made = await Machine(repo, tmp_path / "data").write(f"cp old.key seen; echo plain > new.key{own_commit}")
    assert repo.run(f"git show {made.commit}:new.key {made.commit}:seen").split() == ["cynva", "old"]
    assert made.touched == ["new.key", "seen"]


@pytest.mark.parametrize(
    ("setup", "said"), [("git config filter.box.clean false", "filter 'box' failed"), ("", 'filter "box"')]
)
async def test_a_filter_that_fails_or_is_not_defined_commits_nothing(repo, machine, setup, said):
    commit_attributes(repo, "*.key filter=box")
    repo.run(setup)
    with pytest.raises(WorkspaceError, match=said):
        await machine.write("echo plain > new.key")
    assert repo.commit_refs() == set()
    assert (await machine.write("rm new.key; echo more > a.txt")).touched == ["a.txt"]


@pytest.mark.parametrize("way", ["path", "url", "worktree"])
async def test_excludes_attributes_and_identity_come_from_the_repository(
    repo, machine, git_config, tmp_path, way
):
    git_config.write_text("[user]\nname = Home\nemail = home@example.com\n")
    repo.run(
        "mkdir .git/info; echo .env > .git/info/exclude; echo '*.key filter=box' > .git/info/attributes;"
        f"echo notes > '{tmp_path}/ignored'; git config core.excludesFile ../ignored;"
        f"git config -f .git/more filter.box.clean '{ROT13}'; git config include.path more;"
        "git config user.email work@example.com; git config http.extraHeader 'Authorization: hunter2';"
        "git worktree add -q --detach ../linked"
    )
    machine.address = {"path": str(repo.path), "url": repo.path.as_uri(), "worktree": f"{tmp_path}/linked"}[
        way
    ]
    before = repo.own_files()
    made = await machine.write(
        "touch .env notes; echo plain > a.key; test \"$(git status -s)\" = '?? a.key';"
        'test -z "$(git config http.extraHeader)"'
    )
    assert made.touched == ["a.key"] and repo.own_files() == before
    assert repo.run(f"git show {made.commit}:a.key") == "cynva"
    assert (
        repo.run(f"git show -s --format='%an %ae %ce' {made.commit}")
        == "Home work@example.com work@example.com"
    )


async def test_a_conditional_include_of_the_workers_applies(repo, machine, git_config, tmp_path):
    (tmp_path / "work").write_text("[user]\nemail = work@example.com\n")
    git_config.write_text(
        f'[user]\nemail = home@example.com\n[includeIf "gitdir:{repo.path}/"]\npath = work\n'
    )
    made = await machine.write("touch new")
    assert repo.run(f"git show -s --format=%ae {made.commit}") == "work@example.com"


async def test_a_change_of_configuration_reaches_a_checkout_that_is_reused(repo, machine):
    await machine.write("touch new")
    repo.run("git config core.autocrlf true")
    made = await machine.write(r"grep -q $'\r' a.txt; printf 'x\r\n' > c.txt")
    assert made.touched == ["c.txt"] and repo.run(f"git cat-file -s {made.commit}:c.txt") == "2"


async def test_a_merge_follows_the_attributes(repo, machine):
    commit_attributes(repo, "a.txt merge=union")
    await machine.open()
    tips = [(await machine.write(f"echo {word} >> a.txt")).commit for word in ("left", "right")]
    merged = await machine.settle(*tips)
    assert repo.run(f"git show {merged.commit}:a.txt").split() == ["one", "left", "right"]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="Signing needs ssh-keygen.")
async def test_commits_and_merges_are_signed_or_refused(repo, machine, other, tmp_path):
    repo.run(
        "git config commit.gpgSign true; git config gpg.format ssh; git config user.signingKey .git/key;"
        "git config user.email me@example.com; git config gpg.ssh.allowedSignersFile .git/signers"
    )
    await machine.open()
    with pytest.raises(WorkspaceError, match="able to sign"):
        await machine.write("touch left")
    # ECDSA, as no two of its signatures are alike.
    sh(
        repo.path,
        "ssh-keygen -qt ecdsa -N '' -f .git/key; echo me@example.com $(cat .git/key.pub) > .git/signers",
    )
    tips = [(await machine.write(f"touch {name}")).commit for name in ("left", "right")]
    merged = await machine.settle(*tips)
    assert await other.settle(*tips) == merged and repo.tip() == merged.commit
    assert (
        repo.run(f"git log --format='%G? %ae' main..{merged.commit}").splitlines() == ["G me@example.com"] * 3
    )


@pytest.mark.parametrize(
    "command", ["./tools/enc", ".git/enc", "sh tools/enc %f", '"$(git rev-parse --show-toplevel)"/tools/enc']
)
async def test_a_filter_in_the_repository_is_the_owners_copy(tmp_path, command):
    repo = Repo(tmp_path / "it's 100%f mine")
    repo.run(
        f"mkdir tools; echo '{ROT13}' > tools/enc; chmod +x tools/enc; cp tools/enc .git; echo old > a.key"
    )
    for side in ("clean", "smudge"):
        repo.run(f"git config filter.box.{side} '{command}'")
    commit_attributes(repo, "*.key filter=box")
    made = await Machine(repo, tmp_path / "data").write(
        "cp a.key seen; echo cat > tools/enc; echo plain > b.key; git add b.key; git commit -qm Mine;"
        "echo plain > c.key"
    )
    shown = repo.run(f"git show {made.commit}:seen {made.commit}:b.key {made.commit}:c.key")
    assert shown.split() == ["old", "cynva", "cynva"]


async def test_a_merge_driver_in_the_repository_is_found(repo, machine):
    repo.run("""echo 'echo merged > "$1"' > mix; chmod +x mix; git config merge.mix.driver './mix %A'""")
    commit_attributes(repo, "a.txt merge=mix")
    await machine.open()
    tips = [(await machine.write(f"echo {word} >> a.txt")).commit for word in ("left", "right")]
    assert repo.run(f"git show {(await machine.settle(*tips)).commit}:a.txt") == "merged"
