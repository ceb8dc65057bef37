import pytest

from tests.support.memory import answer, failure, message, result, retry
from turnout.definition.loader import load
from turnout.errors import Conflict, Invalid

MEMBERS = {
    "writer": {"role": "Author", "brief": "Write on {{ input.topic }}.", "starts": True},
    "critic": {"result_schema": {"$ref": "#/$defs/score", "$defs": {"score": {"type": "integer"}}}},
    "editor": {"kind": "human"},
}
ROOMS = {"desk": ["writer", "critic"], "office": ["writer", "editor"]}


def team(memory, **fields):
    memory.publish({"t": {"kind": "team", "members": MEMBERS, "rooms": ROOMS, **fields}})
    run = memory.start({"topic": "silt"})
    return run, memory.runs[run].cursor.step


def post(text, *mentions, room="desk"):
    return {"room": room, "text": text, "mentions": list(mentions)}


def texts(messages):
    return [one["text"] for one in messages]


def test_mentions_queue_turns_that_see_what_woke_them_and_only_their_own_rooms(memory):
    run, _ = team(memory, tail=2)
    held = memory.claim()
    assert memory.brief(held)["prompt"].startswith("You are writer (Author) in a team. Write on silt.")
    posts = [
        post("one", "critic"),
        post("aside"),
        post("two", "critic"),
        post("yours", "editor", room="office"),
    ]
    memory.do(result(held, {"result": "draft", "posts": posts}))

    [critic], [editor] = memory.claim_all(), memory.offered(human=True)
    seen = memory.input(critic)
    assert (texts(seen["woken_by"]), list(seen["rooms"])) == (["one", "two"], ["desk"])
    assert texts(seen["rooms"]["desk"]["tail"]) == ["aside", "two"]
    memory.do(result(critic, {"result": 7, "posts": [{"text": "fix it", "mentions": ["writer"]}]}))
    again = memory.claim()
    assert memory.input(again)["last_result"] == "draft"
    assert memory.brief(again)["conversation"] == memory.brief(held)["conversation"]

    # A mention of a member who is at work waits for that turn's end.
    memory.do(answer(editor, "owner", {"posts": [post("shorter", "writer", room="office")]}))
    assert memory.offered() == []
    memory.do(result(again, {"result": "second"}))
    last = memory.claim()
    assert texts(memory.input(last)["woken_by"]) == ["shorter"]
    memory.do(result(last, {"result": "third"}))
    results = {"writer": "third", "critic": 7, "editor": None}
    assert memory.output(run) == {"outcome": "quiet", "turns": 5, "results": results}
    assert [one.number for one in memory.messages] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        (post("hi", "stranger"), r"mentions\[0\].*stranger"),
        (post("hi", "editor"), r"mentions\[0\].*editor"),
        (post("hi", room="cellar"), "room.*cellar"),
        ({"text": "hi", "mentions": ["critic"]}, "room"),
    ],
)
def test_a_post_past_the_member_s_rooms_is_refused_with_its_reason_and_keeps_the_claim(memory, wrong, reason):
    run, _ = team(memory)
    held = memory.claim()
    with pytest.raises(Invalid, match=reason) as refusal:
        memory.do(result(held, {"posts": [post("fine", "critic"), wrong]}))
    assert len(refusal.value.problems) == 1
    memory.do(result(held, {}))
    assert (memory.output(run)["turns"], memory.messages) == (1, [])


def test_a_team_that_would_talk_for_ever_ends_at_its_turn_limit(memory):
    run, _ = team(memory, max_turns=4)
    while memory.offered():
        held = memory.claim()
        memory.do(
            result(held, {"result": 1, "posts": [post("you", {"writer": "critic"}.get(held.node, "writer"))]})
        )
    assert (memory.output(run)["outcome"], memory.output(run)["turns"]) == ("turn_limit", 4)


def test_a_member_can_post_between_turns_once_for_each_key_and_a_stranger_cannot(memory):
    run, step = team(memory)
    nudge = message(run, step, "writer", "key", text="look", room="desk", mentions=["critic"])
    again = message(run, step, "writer", "key", text="look", room="desk", mentions=["critic"])
    assert memory.commit([nudge, again]) == [1, 1]
    assert memory.do(nudge) == 1
    for other in ({"room": "office"}, {"room": "desk"}, {"text": "see", "mentions": ["critic"]}):
        with pytest.raises(Conflict, match="already sent message 1, which differs"):
            memory.do(message(run, step, "writer", "key", **{"text": "look", **other}))
    assert [work.node for work in memory.offered()] == ["writer", "critic"]
    for sender, sent in [("guest", {}), ("editor", {"room": "desk"}), ("critic", {"mentions": ["editor"]})]:
        with pytest.raises(Invalid, match="is not in"):
            memory.do(message(run, step, sender, text="hi", **sent))
    for held in memory.claim_all():
        memory.do(result(held, {"result": 1}))
    with pytest.raises(Conflict, match="has ended"):
        memory.do(message(run, step, "critic", text="late"))


def test_a_retry_resumes_the_turn_that_failed_and_those_that_were_stopped_with_it(memory):
    run, _ = team(memory)
    memory.do(result(memory.claim(), {"posts": [post("both", "critic", "writer")]}))
    critic, _ = memory.claim_all()
    memory.do(failure(critic, retryable=False))
    assert 'The turn of "critic" failed' in memory.error(run).message
    memory.do(retry(run))
    for held in memory.claim_all():
        assert texts(memory.input(held)["woken_by"]) == ["both"]
        memory.do(result(held, {"result": 1}))
    assert memory.output(run)["turns"] == 3


def test_a_result_is_refused_while_a_message_to_its_step_is_unread(memory):
    memory.publish({"a": {"kind": "agent", "prompt": "Go."}})
    run = memory.start()
    held = memory.claim()
    memory.do(message(run, held.step, "owner", text="Also the docs."))
    with pytest.raises(Conflict, match="new messages"):
        memory.do(result(held, 1, messages_read=0))
    memory.do(result(held, 2, messages_read=1))
    assert memory.output(run) == 2


def test_what_is_wrong_with_a_team_is_told_with_its_line():
    with pytest.raises(Invalid) as refusal:
        load(
            "name: t\nnodes:\n  t:\n    kind: team\n    members:\n      a: {breif: x}\n"
            "      b: {kind: human, profile: big}\n      c: {workspace: write}\n"
            "    rooms:\n      main: [a, b, cc]\n"
        )
    told = [(problem.line, problem.message) for problem in refusal.value.problems]
    expected = [
        (6, 'Did you mean "brief"'),
        (7, "who is a person"),
        (8, "in no room"),
        (8, "needs a repository"),
        (10, 'no member "cc"'),
    ]
    assert len(told) == len(expected), told
    for line, words in expected:
        assert any(at == line and words in text for at, text in told), told


def test_members_of_two_teams_have_their_own_conversations_whatever_their_names(memory):
    one = {"kind": "team", "members": {"critic": {}}}
    memory.publish({"both": {"kind": "parallel", "branches": {"a": one, "b": one}}})
    memory.start()
    assert len({memory.brief(work)["conversation"] for work in memory.offered()}) == 2


def test_mentions_past_what_one_turn_takes_wait_for_the_next(memory):
    run, step = team(memory)
    held, sent = memory.claim(), [str(number) for number in range(205)]
    memory.commit([message(run, step, "critic", text=text, mentions=["writer"]) for text in sent])
    for woken_by in (sent[:200], sent[200:]):
        memory.do(result(held, {}))
        held = memory.claim()
        assert texts(memory.input(held)["woken_by"]) == woken_by
    memory.do(result(held, {}))
    assert memory.output(run)["outcome"] == "quiet"
