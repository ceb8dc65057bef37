"""Each kind of file gives the clean file's result, however it was saved."""

import pytest

from turnout.agents.profiles import read_profiles
from turnout.cli.options import read_value
from turnout.definition.loader import load
from turnout.testing.formats import read_cases
from turnout.worker.tools.configuration import read_servers

VALUE = "[no, 2024-01-01, café]"
# Each kind's text, and how to get its `no`, its date and its accent back.
KINDS = {
    "input": (f"a:\t{VALUE}\n", lambda path: read_value(f"@{path}", "--input")["a"]),
    "workflow": (
        f"name: a\nnodes:\n  a:\n    kind: script\n    command: {VALUE}\n",
        lambda path: load(path.read_bytes()).definition.nodes["a"].command,
    ),
    "cases": (f"cases:\n  a:\n    input: {VALUE}\n", lambda path: read_cases(path).cases["a"].input),
    "profiles": (
        f"profiles:\n  a:\n    provider: codex\n    arguments: {VALUE}\n",
        lambda path: read_profiles(path).profiles["a"].arguments,
    ),
    "tool servers": (
        f"mcpServers:\n  a:\n    command: serve\n    args: {VALUE}\n",
        lambda path: read_servers(path)["a"].args,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_gives_what_was_typed_in_each_encoding_and_with_each_line_end(kind, tmp_path):
    (text, read), path = KINDS[kind], tmp_path / "Résumé 1.YAML"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        for line_end in ("\n", "\r\n", "\r"):
            path.write_text(text, encoding, newline=line_end)
            assert read(path) == ["no", "2024-01-01", "café"], (encoding, line_end)
