from tests.support.service import publish, start
from turnout.cli.display.hints import Hints


async def test_the_hint_for_an_agent_names_the_profiles_that_its_steps_ask_for(service, api):
    branches = {name: {"kind": "agent", "prompt": "Go.", "profile": name} for name in ("codex", "careful")}
    await publish(service, {"both": {"kind": "parallel", "branches": branches}})
    run, said = await start(service), []
    hints = Hints(api, run.id, said.append)
    for _ in range(3):
        await hints.look(run.waiting_on)

    [hint] = said
    program, command = (line.split(run.id)[1] for line in hint.splitlines()[1:3])
    assert program == " --provider codex --profile careful"
    assert sorted(command.split(" --")[1:]) == ["exec COMMAND", "profile careful", "profile codex"]
