import pytest

from turnout.definition.model.write_scope import in_scope, scope_problem


@pytest.mark.parametrize(
    ("globs", "inside", "outside"),
    [
        (["**/*.md"], ["a.md", "x/y/.b.md", "x\n/é.md"], ["a.mdx", "a.md/b", "a.md\n"]),
        (["{src,*.md}"], ["src/a/b", "a.md"], ["srcs", "docs/a.md"]),
        (["a/**/b"], ["a/b", "a/x/y/b", "a/x/b/c"], ["ab", "a/xb"]),
        (["v[0-9]/?.c", "[!a-y]"], ["v1/é.c", "z"], ["vx/a.c", "v1/ab.c", "b"]),
        ([r"app/\[id\]", "c++ (old)/$x"], ["app/[id]/page.tsx", "c++ (old)/$x"], ["app/i", "cc (old)/x"]),
        ([".", "!**/*.lock"], ["a", "b/c"], ["uv.lock", "b/uv.lock"]),
    ],
)
def test_globs_cover_their_paths_and_no_others(globs, inside, outside):
    assert list(filter(in_scope(globs), inside + outside)) == inside


@pytest.mark.parametrize("glob", ["{a,b}" * 40, "{1..999999999999}", "x" * 150 + "{1..100}"])
def test_braces_that_give_too_many_globs_are_refused(glob):
    assert "past the limit" in scope_problem([glob])


def test_a_range_that_runs_backwards_is_refused():
    assert "range" in scope_problem(["[z-a]"])
