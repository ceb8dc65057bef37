"""A person's turn in a team, in a terminal."""

from tests.cli.commands.test_answer import answer_in_a_terminal


async def test_a_person_reads_the_room_and_posts_with_no_json(api, server_url, admin_token):
    members = {"writer": {}, "editor": {"kind": "human"}}
    await api.publish({"name": "flow", "nodes": {"desk": {"kind": "team", "members": members}}})
    run = await api.start("flow")
    [turn] = await api.claim()
    posts = [{"text": "x" * 3000}, {"text": "Ready?\n\x1b[2J", "mentions": ["editor"]}]
    await api.submit(turn.id, turn.token, {"posts": posts})
    work = await anext(api.work(run=run.id, kind="human"))

    env = {"TURNOUT_URL": server_url, "TURNOUT_TOKEN": admin_token}
    typed = ["not yet", "Shorter.", "wirter", "", "Shorter.", "@writer"]
    done = await answer_in_a_terminal(work.id, typed, env)
    for told in ("woke you", "\n    Ready?\n    \\u001b[2J", '"wirter" is not one of'):
        assert told in done.stderr
    [turn] = await api.claim()
    assert [(one["sender"], one["text"]) for one in turn.input["woken_by"]] == [("editor", "Shorter.")]
    assert (await api.get_run(work.run_id)).output["result"] == "not yet"
