import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from turnout import Invalid
from turnout.agents.profile_check import check_profiles
from turnout.agents.profiles import Profile, read_profiles
from turnout.agents.roster import Rest, Roster
from turnout.cli.commands.work.rosters import roster_for
from turnout.cli.main import main

FILE = """\
default: [careful, quick]
profiles:
  quick: {provider: codex, program: /bin/sh}
  careful:
    provider: claude
    program: /bin/sh
    arguments: [--max-turns, 30]
    env: {NOTE: café, DISABLE_TELEMETRY: 1}
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data" / "profiles.yaml"


@pytest.mark.parametrize("saved", [FILE.encode(), FILE.replace("\n", "\r\n").encode("utf-16")])
def test_the_file_in_the_data_folder_is_read_as_an_editor_saves_it(file, saved):
    file.write_bytes(saved)
    careful = read_profiles(None).profiles["careful"]
    assert (careful.arguments, careful.env) == (
        ["--max-turns", "30"],
        {"NOTE": "café", "DISABLE_TELEMETRY": "1"},
    )


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("arguments", "argument", ':7: "argument" is not a key here. Did you mean "arguments"?'),
        ("[--max-turns, 30]", "--max-turns 30", ":7: profiles.careful.arguments should be a valid list."),
        ("provider: codex, ", "", ':3: "quick" needs "provider".'),
        (
            "codex",
            "kodex",
            ":3: profiles.quick.provider should be 'claude', 'codex', 'opencode' or 'command'.",
        ),
        ("[careful, quick]", "carful", ':1: there is no profile "carful". Did you mean "careful"?'),
        ("codex, program: /bin/sh", "command", ':3: "quick" needs "command", a line for Bash.'),
        (FILE, "- quick", ":1: the file should be a mapping."),
    ],
)
def test_a_mistake_is_named_with_its_line(file, old, new, problem):
    file.write_text(FILE.replace(old, new))
    with pytest.raises(Invalid) as refusal:
        read_profiles(file)
    assert list(map(str, refusal.value.problems)) == [f"{file}{problem}"]


def test_a_step_that_names_no_profile_gets_only_the_default(file):
    file.write_text(FILE)
    assert roster_for(None, (), (), None).candidates([]) == ["careful", "quick"]
    file.write_text(FILE.partition("\n")[2])
    roster = roster_for(None, (), (), None)
    assert (roster.candidates([]), roster.candidates(["other", "careful"])) == (["quick"], ["careful"])
    assert roster_for(None, ["careful"], (), "large").profiles["careful"].model == "large"


def test_a_dead_profile_is_offered_again_after_its_rest():
    now = 0
    roster = Roster(dict.fromkeys("ab", Profile(provider="claude")), ["a"], lambda: now)
    roster.rest("a", Rest("No key.", True, 300))
    now = 299
    assert (roster.usable(), roster.rest_of("a").seconds) == (["b"], 1)
    now = 300
    assert roster.usable() == ["a", "b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give --provider or --exec, or write profiles in"),
        (["--provider", "codex"], "was not found. Install it with `npm install -g @openai/codex`."),
        (["--profile", "quick"], 'There is no profile "quick" in'),
        (["--profiles", "gone.yaml"], "Cannot read the profiles in gone.yaml: No such file"),
        (["--provider", "codex", "--provider", "claude", "--model", "m"], "exactly one"),
        (["--provider", "codex", "--exec", "true"], "--exec does not go with"),
    ],
)
def test_an_agent_that_could_do_nothing_says_why_at_once(arguments, message):
    result = CliRunner().invoke(main, ["agent", *arguments], env={"PATH": str(Path.cwd())})
    assert result.exit_code == 2 and message in result.stderr


async def test_the_doctor_says_what_is_wrong_with_each_profile(file):
    profiles = {
        "gone": {"provider": "claude", "program": "/nowhere/claude"},
        "refuses": {"provider": "codex", "program": "false"},
        "limited": {"provider": "command", "command": "exit 75"},
    }
    file.write_text(json.dumps({"profiles": profiles}))
    assert [each async for each in check_profiles(None)] == [
        ("gone", False, 'The program "/nowhere/claude" does not exist.'),
        ("refuses", False, "Without an answer, codex exited with code 1."),
        ("limited", True, "command is rate-limited just now: The command exited with code 75."),
    ]
