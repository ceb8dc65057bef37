"""The engine's side of workspaces and bound approvals. Commits here are made up, and no git runs."""

import pytest

from tests.support.memory import answer, detail_of, failure, result, retry
from turnout import limits
from turnout.engine.control import fork as forking
from turnout.errors import Conflict, Invalid
from turnout.testing.memory import Action, starting
from turnout.values import Value
from turnout.wire import ChangedFile, Changes

BASE = "0" * 40
WORKSPACE = {"repo": "{{ input.repo }}", "base": "main"}
WRITE = {"kind": "agent", "prompt": "Change it.", "workspace": "write"}
REVIEW = {"kind": "agent", "prompt": "Judge it.", "workspace": "read"}


def sha(letter):
    return letter * 40


def changes(commit, *paths):
    return Changes(BASE, commit, commit, [ChangedFile(path, 3, 1) for path in paths], list(paths))


def settle(memory, commit=None):
    """Do the hidden step that is on offer, and give what it was asked."""
    [work] = [work for work in memory.offered() if work.node == "#workspace"]
    asked = memory.brief(work)["settlement"]
    memory.do(result(memory.claim(work), None, changes=changes(commit or (asked["commits"] or [BASE])[-1])))
    return asked


def write(memory, work, letter, output=None, path="a.py"):
    memory.do(result(memory.claim(work), output, changes=changes(sha(letter), path)))


def opened(memory, nodes, **fields):
    memory.publish(nodes, workspace=WORKSPACE, **fields)
    run = memory.start({"repo": "/srv/repo"})
    return run, settle(memory)


def at(memory, node):
    return next(work for work in memory.work("ready") if work.node == node)


def commit_of(memory, node):
    return memory.brief(at(memory, node))["workspace"]["commit"]


def test_a_writer_s_commit_is_seen_by_expressions_and_the_branch_follows_before_the_run_ends(memory):
    run, opening = opened(memory, {"a": {**WRITE, "output": "{{ [workspace.files, workspace.lines] }}"}})
    assert opening == {
        "repo": "/srv/repo",
        "base": "main",
        "branch": f"turnout/{run}",
        "owner": run,
        "commits": [],
        "opens": True,
        "moves": True,
    }
    write(memory, at(memory, "a"), "a")
    assert memory.runs[run].status == "running"
    assert settle(memory) == opening | {"base": BASE, "commits": [sha("a")], "opens": False}
    assert memory.output(run) == [["a.py"], 4]


def test_a_step_that_changed_nothing_needs_no_hidden_step(memory):
    run, _ = opened(memory, {"a": WRITE})
    memory.do(result(memory.claim(), "same", changes=changes(BASE)))
    assert memory.output(run) == "same"


def test_only_a_writer_reports_changes_and_it_must(memory):
    opened(memory, {"a": {**WRITE, "next": "b"}, "b": REVIEW})
    held = memory.claim()
    with pytest.raises(Invalid, match="needs `changes`"):
        memory.do(result(held, 1))
    memory.do(result(held, 1, changes=changes(BASE)))
    with pytest.raises(Invalid, match="does not write"):
        memory.do(result(memory.claim(), 1, changes=changes(sha("b"))))


@pytest.mark.parametrize(
    ("scope", "path", "allowed"),
    [
        (["src/**"], "src/deep/.hidden.py", True),
        (["src"], "src/a.py", True),
        (["./docs/"], "docs/a.md", True),
        (["src/**"], "src2/a.py", False),
        (["README.md"], "vendor/README.md", False),
        (["*.py"], "src/a.py", False),
        (["src/**", "!src/secret"], "src/secret/key", False),
        (["!.github"], ".github/ci.yml", False),
        (["!.github"], "src/a.py", True),
        (["src/*"], "src/a\n../../x", False),
    ],
)
def test_a_change_outside_the_write_scope_fails_the_step_and_is_not_adopted(memory, scope, path, allowed):
    run, _ = opened(memory, {"a": {**WRITE, "write_scope": scope}})
    write(memory, at(memory, "a"), "a", path=path)
    if allowed:
        assert settle(memory)["commits"] == [sha("a")]
        return
    error = memory.error(run)
    assert (error.code, error.details) == ("write_scope", {"paths": [path], "commit": sha("a")})
    memory.do(retry(run))
    assert commit_of(memory, "a") == BASE


def test_parallel_writers_are_merged_and_a_branch_builds_on_those_that_it_needs(memory):
    branches = {"x": WRITE, "y": WRITE, "off": {**WRITE, "needs": ["x"], "when": False}}
    run, _ = opened(
        memory, {"p": {"kind": "parallel", "branches": {**branches, "z": {**REVIEW, "needs": ["off", "y"]}}}}
    )
    assert len({memory.brief(work)["workspace"]["line"] for work in memory.offered()}) == 2
    write(memory, at(memory, "x"), "a")
    write(memory, at(memory, "y"), "b")
    inner = settle(memory, sha("c"))
    assert (sorted(inner["commits"]), inner["moves"]) == ([sha("a"), sha("b")], False)
    assert commit_of(memory, "z") == sha("c")
    memory.do(result(memory.claim(), "fine"))
    assert settle(memory)["commits"] == [sha("a"), sha("b"), sha("c")]
    assert memory.output(run)["z"] == "fine"


def test_a_conflict_is_routed_by_the_node_whose_forks_they_were(memory):
    fan = {"kind": "map", "items": [1, 2], "each": WRITE, "on_failure": {"merge_conflict": "mend"}}
    opened(memory, {"m": fan, "mend": WRITE})
    for work, letter in zip(memory.offered(), "ab", strict=True):
        write(memory, work, letter, letter)
    memory.do(failure(memory.claim(), code="merge_conflict", retryable=False))
    checkout = memory.brief(mend := at(memory, "mend"))["workspace"]
    assert (checkout["commit"], checkout["unmerged"]) == (BASE, [sha("a"), sha("b")])
    assert memory.input(mend)["input"] == ["a", "b"]


def test_best_keeps_only_the_winner_s_fork(memory):
    run, _ = opened(
        memory, {"m": {"kind": "map", "items": [1, 2, 3], "each": WRITE, "join": {"best": "{{ output }}"}}}
    )
    for work, letter, score in zip(memory.offered(), "abc", (1, 9, 5), strict=True):
        write(memory, work, letter, score)
    assert settle(memory)["commits"] == [sha("b")]
    assert memory.output(run) == 9


def test_a_branch_that_is_sent_back_goes_on_from_its_own_work(memory):
    back = {"to": "x", "when": "{{ output == 'again' }}"}
    opened(
        memory,
        {
            "p": {
                "kind": "parallel",
                "branches": {"x": WRITE, "y": {**WRITE, "needs": ["x"], "sends_back": back}},
            }
        },
    )
    write(memory, at(memory, "x"), "a")
    write(memory, at(memory, "y"), "b", "again")
    assert commit_of(memory, "x") == sha("a")
    write(memory, at(memory, "x"), "c")
    write(memory, at(memory, "y"), "d", "fine")
    assert settle(memory)["commits"] == [sha("c"), sha("d")]


def test_a_child_workflow_works_in_its_caller_s_workspace_and_fails_without_one(memory):
    memory.publish({"a": WRITE}, name="part", workspace="parent")
    assert "caller's workspace" in memory.error(memory.start(workflow="part")).message
    opened(memory, {"w": {"kind": "workflow", "workflow": "part"}})
    write(memory, at(memory, "a"), "a")
    assert settle(memory)["commits"] == [sha("a")]


APPROVE = {"kind": "human", "prompt": "Ship it?", "outcomes": ["yes", "no"]}
SHIP = {"kind": "transform", "requires": "approve"}


def say(memory, outcome):
    memory.do(answer(at(memory, "approve"), "owner", {"outcome": outcome}))


@pytest.mark.parametrize(
    ("outcome", "letter", "reason"),
    [("yes", "0", None), ("no", "0", "refused"), ("yes", "b", "commit_changed")],
)
def test_an_approval_holds_only_for_the_commit_that_it_saw(memory, outcome, letter, reason):
    run, _ = opened(
        memory, {"approve": {**APPROVE, "next": "tidy"}, "tidy": {**WRITE, "next": "ship"}, "ship": SHIP}
    )
    say(memory, outcome)
    write(memory, at(memory, "tidy"), letter)
    if letter != "0":
        settle(memory)
    if reason is None:
        assert memory.runs[run].status == "completed"
    else:
        assert (memory.error(run).code, memory.error(run).details["reason"]) == ("not_approved", reason)


@pytest.mark.parametrize(
    "built",
    [
        {},
        {
            "input": {
                "memo": "{{ nodes.draft }}",
                "step": "{{ step.id }}",
                "last": "{{ nodes.approve | default(0) }}",
            }
        },
    ],
)
@pytest.mark.parametrize("second", ["first", "changed"])
def test_an_approval_holds_only_for_the_input_that_it_saw(memory, built, second):
    again = {
        "kind": "condition",
        "cases": [{"when": "{{ step.visit == 1 }}", "next": "approve"}],
        "next": "gate",
    }
    memory.publish(
        {
            "draft": {"kind": "agent", "prompt": "Draft.", "next": "again"},
            "again": again,
            "approve": {**APPROVE, **built, "next": "draft"},
            "gate": {"kind": "map", "items": [1], "each": SHIP},
        }
    )
    run = memory.start()
    memory.do(result(memory.claim(), "first"))
    say(memory, "yes")
    memory.do(result(memory.claim(), second))
    if second == "first":
        assert memory.output(run) == [1]
    else:
        assert "approved an input that has changed since" in memory.error(run).message


def test_a_node_that_was_bypassed_has_approved_nothing(memory):
    skip = {"kind": "condition", "cases": [{"when": "{{ input }}", "next": "ship"}], "next": "approve"}
    memory.publish({"skip": skip, "approve": {**APPROVE, "next": "ship"}, "ship": SHIP})
    run = memory.start(True)
    assert memory.error(run).details["reason"] == "missing"
    with pytest.raises(Conflict):
        memory.do(retry(memory.start(False)))


BAD_OUTPUT = {"output": "{{ output.missing }}"}


def test_a_step_whose_output_expression_fails_leaves_the_run_at_the_commit_that_its_branch_has(memory):
    fan = {"kind": "map", "items": [1], "each": WRITE, **BAD_OUTPUT, "on_failure": "look"}
    opened(memory, {"a": {**WRITE, **BAD_OUTPUT, "on_failure": "m"}, "m": fan, "look": REVIEW})
    write(memory, at(memory, "a"), "a", {})
    assert commit_of(memory, "m") == BASE
    write(memory, at(memory, "m"), "b")
    assert commit_of(memory, "look") == BASE


def test_the_branch_follows_a_commit_that_is_handed_in_again_after_a_retry(memory):
    run, _ = opened(memory, {"a": {**WRITE, **BAD_OUTPUT}})
    write(memory, at(memory, "a"), "a", {})
    memory.do(retry(run))
    write(memory, at(memory, "a"), "a", {"missing": 1})
    assert settle(memory)["commits"] == [sha("a")]


def test_a_retry_does_not_drop_the_fork_that_was_one_too_many(memory, monkeypatch):
    monkeypatch.setattr(limits, "WORKSPACE_TIPS", 2)
    run, _ = opened(memory, {"m": {"kind": "map", "items": [1, 2, 3], "each": WRITE}})
    for work, letter in zip(memory.offered(), "abc", strict=True):
        write(memory, work, letter)
    assert "than the limit of 2" in memory.error(run).message
    memory.do(retry(run))
    assert "than the limit of 2" in memory.error(run).message


def test_a_step_that_fails_on_entry_shows_the_commit_that_a_fork_of_it_starts_from(memory):
    run, _ = opened(memory, {"ship": {**SHIP, "next": "approve"}, "approve": APPROVE})
    assert memory.error(run).code == "not_approved"
    assert detail_of(memory.entries(run, "step.started")[-1]).commit == BASE


@pytest.mark.parametrize("second", ["first", "changed"])
def test_an_approval_in_a_forked_run_is_bound_to_the_node_that_made_its_input(memory, second):
    memory.publish(
        {
            "draft": {"kind": "agent", "prompt": "Draft.", "next": "again"},
            "again": {
                "kind": "condition",
                "cases": [{"when": "{{ step.visit == 1 }}", "next": "approve"}],
                "next": "ship",
            },
            "approve": {**APPROVE, "next": "draft"},
            "ship": SHIP,
        }
    )
    visited = [forking.Visited("draft", 1, True), forking.Visited("again", 1, True)]
    fork = forking.Fork("old.6", "approve", Value('"first"'), visited, None, "owner")

    def start_fork(transaction):
        run = starting(memory.plans["flow"], Value("null")).apply(transaction)
        forking.resume_at(transaction.trees[run], fork)
        return run

    run = memory.do(Action(None, start_fork))
    say(memory, "yes")
    memory.do(result(memory.claim(), second))
    if second == "first":
        assert memory.output(run) == "first"
    else:
        assert memory.error(run).details["reason"] == "input_changed"
